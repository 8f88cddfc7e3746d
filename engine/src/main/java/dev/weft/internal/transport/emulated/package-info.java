/**
 * Implements {@link dev.weft.internal.transport.verbs.Fabric} inside one JVM, with faults on
 * request. Users reach it through {@code dev.weft.testing.EmulatedFabric}.
 *
 * <p>It may use {@code transport.verbs} and {@code config}.
 */
package dev.weft.internal.transport.emulated;
