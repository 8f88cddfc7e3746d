/** Publishes a rank's counters through Micrometer. It uses the engine's public API alone. */
@NullMarked
package dev.weft.micrometer;

import org.jspecify.annotations.NullMarked;
