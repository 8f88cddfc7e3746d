/**
 * Reductions on memory segments, with results that are the same on every machine.
 *
 * <p>{@link dev.weft.internal.kernel.CpuReducer} is the way in. The classes named {@code
 * *CompiledLoop} are templates: each is defined anew as a hidden class for a {@link
 * dev.weft.internal.kernel.Reduction} and a {@link dev.weft.internal.kernel.LoopVariant}, so that
 * the compiler sees both as constants. docs/numerics.md has the contract.
 */
package dev.weft.internal.kernel;
