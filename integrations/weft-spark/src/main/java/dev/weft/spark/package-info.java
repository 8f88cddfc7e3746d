/**
 * Runs a Weft job as a Spark barrier stage. It uses the engine's public API alone, and loads none
 * of it before it has checked the JDK.
 */
@NullMarked
package dev.weft.spark;

import org.jspecify.annotations.NullMarked;
