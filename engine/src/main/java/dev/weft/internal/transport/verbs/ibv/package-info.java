/**
 * Implements {@link dev.weft.internal.transport.verbs.Fabric} with libibverbs.
 *
 * <p>It may use {@code transport.verbs}, {@code config} and the generated bindings.
 */
package dev.weft.internal.transport.verbs.ibv;
