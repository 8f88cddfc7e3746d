package dev.weft.internal.mesh.layout;

import dev.weft.topology.Device;
import java.util.List;

/**
 * Improves the order of the devices inside each granule, after the reference layout has placed
 * them.
 */
@FunctionalInterface
public interface Refinement {
  /** Keeps the default layout. */
  Refinement NONE = (devices, _, _) -> devices;

  /**
   * Rearranges one granule.
   *
   * @param devices the default layout in row-major order
   * @param ici the granule's shape
   * @param dcn how many granules each axis spans
   * @return the same devices in their final order
   */
  List<Device> refine(List<Device> devices, int[] ici, int[] dcn);
}
