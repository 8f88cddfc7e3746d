/**
 * GPU memory as segments that every collective accepts. Start at {@link dev.weft.cuda.CudaDevice}.
 */
package dev.weft.cuda;
