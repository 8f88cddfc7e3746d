package dev.weft.mesh;

/** How a mesh places its devices. Both are deterministic, so all ranks find the same mesh. */
public enum Layout {
  /**
   * The mesh of AXLearn's {@code create_device_mesh} on JAX 0.10.2. Shapes that it refuses only
   * through a fault in its factoring get a valid mesh too.
   */
  REFERENCE,

  /**
   * The shortest rings found, with priority from the last axis to the first. On no axis is any
   * count in {@link AxisHops} higher than with {@link #REFERENCE}. An axis may group other devices
   * than it does there, and later releases may find shorter rings.
   */
  FEWEST_HOPS
}
