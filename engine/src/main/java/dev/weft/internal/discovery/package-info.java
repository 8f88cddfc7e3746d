/**
 * Asks PJRT plugins, the CUDA driver and NVML which devices there are. It returns plain records,
 * which {@code dev.weft.topology} turns into devices, and it uses only the bindings.
 */
package dev.weft.internal.discovery;
