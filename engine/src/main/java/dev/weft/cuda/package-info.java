/**
 * GPU memory as segments that every collective accepts. Start at {@link dev.weft.cuda.CudaDevice}.
 *
 * <p>The package is a thin front for {@code dev.weft.internal.device}, the only internal package
 * that it may use.
 */
package dev.weft.cuda;
