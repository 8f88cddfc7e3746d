package dev.weft.internal.mesh.layout;

import dev.weft.topology.Device;
import java.util.List;

/**
 * Devices in a grid.
 *
 * @param shape the size of each axis
 * @param devices the devices in row-major order
 * @param warnings the fallbacks that were taken
 */
public record Arrangement(List<Integer> shape, List<Device> devices, List<String> warnings) {}
