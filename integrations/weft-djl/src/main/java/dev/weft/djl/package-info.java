/**
 * Data-parallel training for the Deep Java Library (DJL), on its PyTorch engine and the CPU. {@link
 * dev.weft.djl.DataParallelTrainer} stands in for DJL's trainer, and {@link
 * dev.weft.djl.DistributedDataset} divides each batch among the ranks. {@link
 * dev.weft.djl.ElasticTrainer} does both in a job whose ranks may be lost and replaced.
 *
 * <p>The package uses DJL's API and the public API of {@code dev.weft} and {@code dev.weft.train}.
 */
package dev.weft.djl;
