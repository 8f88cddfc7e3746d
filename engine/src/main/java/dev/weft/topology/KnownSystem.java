package dev.weft.topology;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A system known by its name. TPU hosts hold 2x2 chips, and devices are listed host by host. */
final class KnownSystem {
  /** The ids of one slice start this far after those of the slice before. */
  private static final int IDS_PER_SLICE = 100_000;

  private static final int MOST_DEVICES = 1 << 20;
  private static final int TRAY_SIDE = 2;
  private static final Pattern NAME =
      Pattern.compile("(?:tpu-)?([a-z0-9]+)(?::(\\d{1,6}(?:x\\d{1,6})*)|-(\\d{1,6}))");

  /**
   * A kind of system.
   *
   * @param kind the devices' kind
   * @param dimensions the extents in its name
   * @param devicesPerChip the devices that one chip appears as
   * @param unitsPerChip what one chip counts for in a Cloud TPU type; 0 if it is not a TPU
   */
  private record Family(String kind, int dimensions, int devicesPerChip, int unitsPerChip) {}

  private static final Family V5E = new Family("TPU v5 lite", 2, 1, 1);
  private static final Family V5P = new Family("TPU v5p", 3, 1, 2);
  private static final Map<String, Family> FAMILIES =
      Map.ofEntries(
          Map.entry("v2", new Family("TPU v2", 2, 2, 2)),
          Map.entry("v3", new Family("TPU v3", 2, 2, 2)),
          Map.entry("v4", new Family("TPU v4", 3, 1, 2)),
          Map.entry("v5e", V5E),
          Map.entry("v5litepod", V5E),
          Map.entry("v5p", V5P),
          Map.entry("v5", V5P),
          Map.entry("v6e", new Family("TPU v6 lite", 2, 1, 1)),
          Map.entry("tpu7x", new Family("TPU7x", 3, 2, 2)),
          Map.entry("gpu", new Family("gpu", 2, 1, 0)),
          Map.entry("cpu", new Family("cpu", 2, 1, 0)));

  private final String name;
  private final Family family;
  private final int[] extents;

  private KnownSystem(String name, Family family, int[] extents) {
    this.name = name;
    this.family = family;
    this.extents = extents;
  }

  static KnownSystem parse(String name) {
    Matcher parts = NAME.matcher(name.strip().toLowerCase(Locale.ROOT));
    Family family = parts.matches() ? FAMILIES.get(parts.group(1)) : null;
    if (family == null) {
      throw new IllegalArgumentException(
          '"'
              + name
              + "\" is not a well-known topology; those look like v5e:16x16, v4:4x4x8, v5e-256"
              + " or gpu:4x8, and start with one of "
              + FAMILIES.keySet().stream().sorted().toList());
    }
    int[] extents =
        parts.group(2) == null
            ? usualBox(name, family, Integer.parseInt(parts.group(3)))
            : Arrays.stream(parts.group(2).split("x", -1)).mapToInt(Integer::parseInt).toArray();
    if (extents.length == 3 && family.dimensions == 2 && extents[2] == 1) {
      extents = Arrays.copyOf(extents, 2);
    }
    if (extents.length != family.dimensions || Arrays.stream(extents).anyMatch(e -> e == 0)) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "\"%s\" needs %d extents of 1 or more, such as %s:%s",
              name,
              family.dimensions,
              parts.group(1),
              family.dimensions == 2 ? "4x8" : "4x4x8"));
    }
    return new KnownSystem(name, family, extents);
  }

  /** The box nearest to a square or cube, except that the first four chips share a host. */
  private static int[] usualBox(String name, Family family, int units) {
    int chips = family.unitsPerChip == 0 ? 0 : units / family.unitsPerChip;
    if (Integer.bitCount(chips) != 1 || chips * family.unitsPerChip != units) {
      throw new IllegalArgumentException(
          '"' + name + "\" has no usual shape; give the extents, as in v5p:4x4x12 or gpu:4x8");
    }
    int[] extents = new int[family.dimensions];
    Arrays.fill(extents, 1);
    for (int doubling = 0; doubling < Integer.numberOfTrailingZeros(chips); doubling++) {
      int axis =
          doubling < extents.length ? doubling : extents.length - 1 - (doubling % extents.length);
      extents[axis] *= 2;
    }
    return extents;
  }

  List<Device> devices(int slices) {
    boolean tpu = family.unitsPerChip > 0;
    if (slices < 1 || (!tpu && slices > 1)) {
      throw new IllegalArgumentException(
          name + " cannot have " + slices + " slices: TPUs have 1 or more, and other systems 1");
    }
    long each =
        Arrays.stream(extents).asLongStream().reduce(family.devicesPerChip, (a, b) -> a * b);
    if (each > IDS_PER_SLICE
        || each * slices > MOST_DEVICES
        || slices > Integer.MAX_VALUE / IDS_PER_SLICE) {
      throw new IllegalArgumentException(
          String.format(
              Locale.ROOT,
              "%d slices of %s are too many devices: the limit is %d in a slice and %d in all",
              slices,
              name,
              IDS_PER_SLICE,
              MOST_DEVICES));
    }
    List<Device> devices = new ArrayList<>();
    if (!tpu) {
      for (int id = 0; id < each; id++) {
        devices.add(
            Device.builder(id, family.kind, family.kind).processIndex(id / extents[1]).build());
      }
      return devices;
    }
    int host = 0;
    for (int slice = 0; slice < slices; slice++) {
      for (int z = 0; z < (extents.length == 3 ? extents[2] : 1); z++) {
        for (int y = 0; y < extents[1]; y += TRAY_SIDE) {
          for (int x = 0; x < extents[0]; x += TRAY_SIDE) {
            addTray(devices, slice, host++, x, y, z);
          }
        }
      }
    }
    return devices;
  }

  private void addTray(List<Device> devices, int slice, int host, int left, int top, int z) {
    for (int y = top; y < Math.min(top + TRAY_SIDE, extents[1]); y++) {
      for (int x = left; x < Math.min(left + TRAY_SIDE, extents[0]); x++) {
        int chip = (((z * extents[1]) + y) * extents[0]) + x;
        for (int core = 0; core < family.devicesPerChip; core++) {
          int id = (slice * IDS_PER_SLICE) + (chip * family.devicesPerChip) + core;
          devices.add(
              Device.builder(id, "tpu", family.kind)
                  .processIndex(host)
                  .coords(x, y, z)
                  .coreOnChip(core)
                  .sliceIndex(slice)
                  .build());
        }
      }
    }
  }
}
