/**
 * The program behind {@code scripts/compare}, which times Weft beside Open MPI, MPICH and Gloo.
 * {@code Compare} launches one worker for each library in every round, and reports their medians.
 * Weft's workers use only the engine's public API.
 */
package dev.weft.jmh.compare;
