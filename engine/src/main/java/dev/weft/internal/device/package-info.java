/** The CUDA driver behind {@link dev.weft.cuda.CudaDevice}: contexts, memory and copies. */
package dev.weft.internal.device;
