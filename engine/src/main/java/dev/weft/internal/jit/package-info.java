/**
 * Decides when code is compiled ahead of its use, and who waits for that. The rest of the engine
 * reports events to {@link dev.weft.internal.jit.Warmup}, and holds no rule about warming up.
 *
 * <p>It uses no other package of Weft.
 */
package dev.weft.internal.jit;
