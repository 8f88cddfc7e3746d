/**
 * The CUDA driver behind {@code CudaDevice}: contexts, memory, events and copies, and the back end
 * that stages a call's GPU memory through the host. No class here is loaded until a program asks
 * for a GPU.
 *
 * <p>It may use {@code backend}, {@code call}, {@code algorithm}, {@code recorder}, {@code
 * transport} (for waiting), {@code memory} and the bindings, but not {@code dev.weft.cuda}.
 */
package dev.weft.internal.device;
