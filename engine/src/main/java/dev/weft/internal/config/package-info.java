/**
 * Turns a rank's variables into typed records, and reads the device matrix that they may name.
 * Start at {@link dev.weft.internal.config.Settings}. Apart from launcher detection and the token,
 * no other package reads one of Weft's settings by its name.
 *
 * <p>It may use {@code json} and {@code text}.
 */
package dev.weft.internal.config;
