package dev.weft.internal.mesh.layout;

import dev.weft.internal.mesh.layout.InvalidShapeException.Reason;
import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * Arranges devices in a requested shape. It divides the shape into a part inside each granule and a
 * part across granules, lays out each granule, and joins the results.
 */
public final class Arranger {
  private final Refinement refinement;
  private final Set<String> warnings = new LinkedHashSet<>();

  private Arranger(Refinement refinement) {
    this.refinement = refinement;
  }

  /**
   * {@return the devices in the requested shape} It throws an {@link InvalidShapeException} with
   * advice.
   */
  public static Arrangement arrange(
      List<Device> devices, ShapeRequest request, Refinement refinement) {
    try {
      return new Arranger(refinement).layOut(devices, request);
    } catch (InvalidShapeException refusal) {
      throw ShapeSuggestion.addTo(
          refusal, devices, request, other -> new Arranger(Refinement.NONE).layOut(devices, other));
    }
  }

  /**
   * {@return a job's ranks in the requested shape} Each device's process is its host. A plain shape
   * is filled host by host, so it also takes hosts of unequal size and axes that end inside a host.
   */
  public static Arrangement arrangeRanks(List<Device> ranks, ShapeRequest request) {
    if (request.dcn() != null) {
      return arrange(ranks, request, Refinement.NONE);
    }
    List<Device> byHost =
        ranks.stream().sorted(Comparator.comparingInt(r -> r.processIndex().orElse(0))).toList();
    try {
      return fill(byHost, request);
    } catch (InvalidShapeException refusal) {
      throw ShapeSuggestion.addTo(refusal, ranks, request, other -> fill(byHost, other));
    }
  }

  private static Arrangement fill(List<Device> devices, ShapeRequest request) {
    int[] shape = Shapes.infer(request.sizeArray(), devices.size());
    Shapes.requireFit(shape, devices.size());
    return new Arrangement(Arrays.stream(shape).boxed().toList(), devices, List.of());
  }

  private Arrangement layOut(List<Device> devices, ShapeRequest request) {
    int[] sizes = request.sizeArray();
    int[] dcn = request.dcnArray();
    if (dcn != null && dcn.length != sizes.length) {
      throw Reason.RANKS_DIFFER.because(
          "ICI (%s) has %d axes and DCN (%s) has %d",
          Shapes.text(sizes), sizes.length, Shapes.text(dcn), dcn.length);
    }
    Granules granules = Granules.of(devices);
    warnOfMisspelling(devices.getFirst().platform());
    if (dcn != null) {
      int[] ici = Shapes.infer(sizes, granules.devicesEach());
      return hybrid(granules, ici, Shapes.infer(dcn, granules.count()));
    }
    int[] shape = Shapes.infer(sizes, devices.size());
    int[] across = new int[shape.length];
    Arrays.fill(across, 1);
    boolean gpu = devices.getFirst().platform().equals("gpu");
    if (gpu && sizes.length > 0 && sizes[0] % granules.count() != 0) {
      // GPU ids run host by host, so id order serves a shape that no single axis can divide.
      return join(List.of(devices), shape, across);
    }
    int axis = spanningAxis(shape, granules);
    int[] ici = shape.clone();
    ici[axis] /= granules.count();
    across[axis] = granules.count();
    return hybrid(granules, ici, across);
  }

  /** Platforms are compared exactly, so a near miss would lose its layout unseen. */
  private void warnOfMisspelling(String platform) {
    String meant = platform.strip().toLowerCase(Locale.ROOT).replaceFirst("^(cuda|rocm)$", "gpu");
    if (!meant.equals(platform) && (meant.equals("tpu") || meant.equals("gpu"))) {
      warnings.add("the platform \"" + platform + "\" has no layout; write \"" + meant + '"');
    }
  }

  /** Finds the axis that crosses the granules: the first one, apart from leading 1s. */
  private static int spanningAxis(int[] shape, Granules granules) {
    for (int axis = 0; axis < shape.length; axis++) {
      if (shape[axis] % granules.count() == 0) {
        return axis;
      }
      if (shape[axis] != 1) {
        throw Reason.LEADING_AXIS.because(
            "there are %s, and (%s) leads with %d", granules, Shapes.text(shape), shape[axis]);
      }
    }
    throw Reason.NO_SPANNING_AXIS.because(
        "there are %s, and (%s) has no axis that is a multiple of %d",
        granules, Shapes.text(shape), granules.count());
  }

  private Arrangement hybrid(Granules granules, int[] ici, int[] dcn) {
    if (!Shapes.holds(dcn, granules.count())) {
      throw Reason.DCN_SIZE.because(
          "there are %s, but (%s) spans %d granules",
          granules, Shapes.text(dcn), Shapes.product(dcn));
    }
    if (!Shapes.holds(ici, granules.devicesEach())) {
      throw Reason.ICI_SIZE.because(
          "there are %s, but the shape puts %d devices (%s) in a granule",
          granules, Shapes.product(ici), Shapes.text(ici));
    }
    Shapes.requireNoNegative(dcn);
    return join(granules.members(), ici, dcn);
  }

  /** Lays out each granule, and places them as the blocks of a grid of shape {@code dcn}. */
  private Arrangement join(List<List<Device>> granules, int[] ici, int[] dcn) {
    List<List<Device>> blocks = new ArrayList<>();
    for (List<Device> granule : granules) {
      if (granules.size() > 1 && !Shapes.holds(ici, granule.size())) {
        throw Reason.SHAPE_SIZE.because(
            "each of the %d granules needs %d devices, but granule %d has %d",
            granules.size(), Shapes.product(ici), blocks.size(), granule.size());
      }
      blocks.add(refinement.refine(GranuleLayout.of(granule, ici, warnings::add), ici, dcn));
    }
    int[] shape = new int[ici.length];
    Arrays.setAll(shape, axis -> ici[axis] * dcn[axis]);
    List<Device> devices = blocks.size() == 1 ? blocks.getFirst() : tile(blocks, shape, ici, dcn);
    return new Arrangement(Arrays.stream(shape).boxed().toList(), devices, List.copyOf(warnings));
  }

  private static List<Device> tile(List<List<Device>> blocks, int[] shape, int[] ici, int[] dcn) {
    Device[] devices = new Device[Shapes.size(shape)];
    for (int position = 0; position < devices.length; position++) {
      int[] index = Shapes.index(shape, position);
      int block = 0;
      int within = 0;
      for (int axis = 0; axis < shape.length; axis++) {
        block = (block * dcn[axis]) + (index[axis] / ici[axis]);
        within = (within * ici[axis]) + (index[axis] % ici[axis]);
      }
      devices[position] = blocks.get(block).get(within);
    }
    return List.of(devices);
  }
}
