/**
 * The CUDA driver behind {@code CudaDevice}: contexts, memory, events and copies, and the back ends
 * that run a call on GPU memory through NCCL or stage it through the host. No class here is loaded
 * until a program asks for a GPU.
 *
 * <p>It may use {@code backend}, {@code call}, {@code algorithm}, {@code recorder}, {@code
 * transport} (for waiting), {@code vote}, {@code memory}, {@code config} and the bindings, but not
 * {@code dev.weft.cuda}.
 */
package dev.weft.internal.device;
