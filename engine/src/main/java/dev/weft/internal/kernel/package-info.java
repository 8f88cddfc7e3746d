/**
 * Reductions on memory segments, with results that are the same on every machine.
 *
 * <p>{@link dev.weft.internal.kernel.Reducer} is the way in. A <em>fold</em> combines buffers
 * element by element, and a <em>kernel</em> is the set of loops that does so for one type and
 * operator. The loops come from <em>templates</em>: classes that are defined anew for each type,
 * operator and variant, so that the JIT sees those as constants. Read "Changing the kernels" in
 * docs/numerics.md before you edit one.
 *
 * <p>It may use {@code type}, {@code jit}, {@code memory} and {@code os}.
 */
package dev.weft.internal.kernel;
