package dev.weft.mesh;

/**
 * How far an axis's rings travel. A step goes from one device to the next along the axis, and from
 * the last back to the first. An axis that spans slices or hosts has a ring inside each.
 *
 * <p>On TPU a hop is a link between chips, so cores of one chip are 0 hops apart. Elsewhere a step
 * inside a host is 1 hop, or 2 if the host has NVLink and no link joins the two devices.
 *
 * @param axis the axis's name
 * @param longestStep the hops of the longest step; 1 or 0 means that every ring follows the links
 * @param totalHops the hops of all steps of all rings
 * @param steps the number of those steps
 * @param crossings the steps along the whole axis that go to another slice or host
 */
public record AxisHops(String axis, int longestStep, long totalHops, long steps, long crossings) {
  /** {@return the hops of the average step, or 0 if there is none} */
  public double meanHops() {
    return steps == 0 ? 0 : (double) totalHops / steps;
  }
}
