/**
 * Reductions on memory segments, with results that are the same on every machine.
 *
 * <p>{@link dev.weft.kernel.Fold} is the way in. The classes named {@code *Loops} are templates:
 * each is defined once per {@link dev.weft.kernel.Reduction} as a hidden class, so that the
 * compiler sees the type and the operator as constants. docs/numerics.md has the contract.
 */
package dev.weft.kernel;
