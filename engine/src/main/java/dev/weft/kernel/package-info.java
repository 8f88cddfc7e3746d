/**
 * Reductions on memory segments, with results that are the same on every machine.
 *
 * <p>{@link dev.weft.kernel.Fold} is the way in. The classes named {@code *Loop} are templates:
 * each is defined anew as a hidden class for a {@link dev.weft.kernel.Reduction} and a {@link
 * dev.weft.kernel.Shape}, so that the compiler sees both as constants. docs/numerics.md has the
 * contract.
 */
package dev.weft.kernel;
