/** Reads devices from PJRT plugins, the CUDA driver, NVML and sysfs. */
package dev.weft.internal.discovery;
