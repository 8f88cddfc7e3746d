package dev.weft.internal.mesh.layout;

import dev.weft.topology.Device;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Adds to an {@link InvalidShapeException} a similar shape that has been tried and works. */
final class ShapeSuggestion {
  private ShapeSuggestion() {}

  static InvalidShapeException addTo(
      InvalidShapeException refusal,
      List<Device> devices,
      ShapeRequest request,
      Consumer<ShapeRequest> attempt) {
    InvalidShapeException inTheList = refusal;
    for (ShapeRequest candidate : candidates(devices, request)) {
      try {
        attempt.accept(candidate);
        return new InvalidShapeException(
            refusal.getMessage() + ". A shape that works: " + candidate);
      } catch (InvalidShapeException also) {
        inTheList = also;
      }
    }
    String message = refusal.getMessage() + ". Another shape would not help";
    String cause = String.valueOf(inTheList.getMessage());
    if (!message.startsWith(cause.substring(0, cause.indexOf(':')))) {
      message += " (" + cause + ")";
    }
    return new InvalidShapeException(message + ": correct the device list");
  }

  /** Shapes to try, the nearest first. */
  private static List<ShapeRequest> candidates(List<Device> devices, ShapeRequest request) {
    int[] sizes = request.sizeArray();
    int[] dcn = request.dcnArray();
    int axes = Math.max(1, Math.max(sizes.length, dcn == null ? 0 : dcn.length));
    int granules = granuleCount(devices);
    int[] ici = fit(sizes, axes, devices.size() / granules);
    List<ShapeRequest> candidates = new ArrayList<>();
    if (dcn != null) {
      candidates.add(request.resized(ici, fit(dcn, axes, granules)));
    }
    int[] whole = fit(sizes, axes, devices.size());
    candidates.add(request.resized(whole, null));
    int[] spanning = ici.clone();
    spanning[0] *= granules;
    candidates.add(request.resized(spanning, null));
    // On GPUs a leading -1 lays the devices out by id, however the processes share them.
    whole[0] = -1;
    candidates.add(request.resized(whole, null));
    candidates.add(request.resized(fit(new int[0], axes, devices.size()), null));
    return candidates;
  }

  private static int granuleCount(List<Device> devices) {
    try {
      return Granules.of(devices).count();
    } catch (InvalidShapeException uneven) {
      return 1;
    }
  }

  /** Keeps as much of the inner axes as divides the count, and gives the first axis the rest. */
  private static int[] fit(int[] wanted, int axes, int count) {
    int[] shape = new int[axes];
    Arrays.fill(shape, 1);
    int rest = count;
    for (int axis = wanted.length - 1; axis > 0; axis--) {
      if (wanted[axis] > 0) {
        shape[axis] = BigInteger.valueOf(wanted[axis]).gcd(BigInteger.valueOf(rest)).intValue();
        rest /= shape[axis];
      }
    }
    shape[0] = rest;
    return shape;
  }
}
