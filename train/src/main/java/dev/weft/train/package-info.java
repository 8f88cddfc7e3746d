/**
 * What a data-parallel trainer needs beside its model: averaged gradients, a sharded optimizer
 * step, a sampler, averages of metrics, and a check that the ranks' weights are identical.
 */
// It may use the engine's public API alone.
package dev.weft.train;
