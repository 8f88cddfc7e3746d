package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.VerbsSettings;
import dev.weft.internal.control.ControlChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Opens one rank's devices, agrees on a profile with the other ranks, and tests the cables. */
final class VerbsBootstrap {
  private static final int QUEUE_PAIRS_PER_CABLE = 2;

  private final ControlChannel control;

  private final Fabric fabric;
  private final Ports ports;
  private @Nullable DeviceMatrix matrix;
  private @Nullable FramePool pool;

  VerbsBootstrap(ControlChannel control, Fabric fabric, @Nullable DeviceMatrix matrix) {
    this.matrix = matrix;
    this.control = control;
    this.fabric = fabric;

    ports = new Ports(fabric);
  }

  VerbsTransport run() {
    try {
      List<Capabilities> proposals = new ArrayList<>();
      for (byte[] bytes : StartupStep.run(control, () -> propose().encode())) {
        proposals.add(Capabilities.decode(bytes));
      }
      VerbsContext context = equip(proposals);
      new CableProbe(context, fabric.longestFlight()).run();
      return new VerbsTransport(context, proposals.stream().anyMatch(Capabilities::prefersRing));
    } catch (RuntimeException | Error e) {
      if (pool != null) {
        pool.close();
      }
      ports.close();
      throw e;
    }
  }

  private Capabilities propose() {
    VerbsSettings settings = control.settings().verbs();
    String profile = settings.profile().name().toLowerCase(Locale.ROOT);
    boolean smallFramesOnly = settings.smallFramesOnly();
    boolean prefersRing = settings.prefersRing();
    Path file = settings.matrixFile();
    if (matrix == null && file != null) {
      matrix = DeviceMatrix.read(file);
    }
    List<String> switched = List.of();
    if (matrix == null) {
      switched = openSwitchedDevices();
    } else {
      openRow(matrix);
    }
    for (Port port : ports.all()) {
      if (!profile.equals("uc") && !port.device().isReliable()) {
        if (profile.equals("rc")) {
          throw Objects.requireNonNull(settings.profileText())
              .invalid("auto or uc, as " + port.name() + " has no RC queue pairs");
        }
        profile = "uc";
      }
    }
    String digest = matrix == null ? "" : matrix.digest();
    return new Capabilities(profile, smallFramesOnly, prefersRing, digest, switched);
  }

  private void openRow(DeviceMatrix cells) {
    if (cells.size() != control.size()) {
      throw new IllegalArgumentException(
          cells.source()
              + " has "
              + cells.size()
              + " rows but the job has "
              + control.size()
              + " ranks; give it one row for each rank");
    }
    for (int peer = 0; peer < control.size(); peer++) {
      for (String name : cells.devices(control.rank(), peer)) {
        open(name, DeviceMatrix.cell(control.rank(), peer) + " of " + cells.source());
      }
    }
  }

  private List<String> openSwitchedDevices() {
    List<String> names = control.settings().switchedDevices();
    for (String name : names) {
      open(name, VerbsSettings.DEVICE);
    }
    return names.isEmpty() ? List.of(openFirstUsableDevice()) : names;
  }

  private String openFirstUsableDevice() {
    List<String> reasons = new ArrayList<>();
    for (String name : fabric.deviceNames()) {
      try {
        ports.open(name);
        return name;
      } catch (FabricException e) {
        reasons.add(e.reason());
      }
    }
    throw new FabricException(
        reasons.isEmpty()
            ? "there is no RDMA device; load its driver, pass /dev/infiniband into the container,"
                + " or set WEFT_TRANSPORT=tcp"
            : "no RDMA device can be used: " + String.join("; ", reasons));
  }

  private void open(String name, String namedBy) {
    List<String> known = fabric.deviceNames();
    if (!known.contains(name.replaceFirst(":\\d{1,3}$", ""))) {
      throw new IllegalArgumentException(
          namedBy
              + " names the unknown device \""
              + name
              + "\"; this host has "
              + (known.isEmpty() ? "no RDMA device" : String.join(", ", known)));
    }
    try {
      ports.open(name);
    } catch (FabricException e) {
      throw new FabricException(e.reason() + " (named by " + namedBy + ")");
    }
  }

  private VerbsContext equip(List<Capabilities> proposals) {
    Wiring wiring = agreeOnWiring(proposals);
    boolean reliable = agreeOnProfile(proposals);
    boolean roomForBulk = reliable || hasQueuePairsForBulk(wiring);
    boolean bulk = roomForBulk && proposals.stream().noneMatch(Capabilities::smallFramesOnly);
    StartupStep.run(
        control,
        () -> {
          pool = new FramePool(ports.all(), reliable, bulk ? FramePool.BYTES : 0);
          return new byte[0];
        });
    return new VerbsContext(
        control,
        wiring,
        ports,
        reliable,
        bulk,
        Objects.requireNonNull(pool),
        new ArenaRegistry(ports.all(), reliable),
        new ByteCounts());
  }

  private Wiring agreeOnWiring(List<Capabilities> proposals) {
    int cables = DeviceMatrix.MOST_CABLES;
    for (int rank = 0; rank < proposals.size(); rank++) {
      if (!proposals.get(rank).matrixDigest().equals(proposals.getFirst().matrixDigest())) {
        throw new IllegalArgumentException(
            "ranks 0 and "
                + rank
                + " do not have the same device matrix; give every rank one copy");
      }
      cables = Math.min(cables, proposals.get(rank).devices().size());
    }
    if (matrix != null) {
      return new Wiring.Cabled(matrix);
    }
    List<List<String>> devices = new ArrayList<>();
    for (Capabilities capabilities : proposals) {
      devices.add(capabilities.devices().subList(0, cables));
    }
    return new Wiring.Switched(devices);
  }

  private static boolean agreeOnProfile(List<Capabilities> proposals) {
    List<String> profiles = proposals.stream().map(Capabilities::profile).toList();
    if (profiles.contains("rc") && profiles.contains("uc")) {
      throw new IllegalArgumentException(
          "rank "
              + profiles.indexOf("rc")
              + " insists on the RC profile but rank "
              + profiles.indexOf("uc")
              + " needs UC; set "
              + VerbsSettings.PROFILE
              + " to auto on every rank");
    }
    return !profiles.contains("uc");
  }

  /** Whether every device stays within the UC profile's limit with bulk queue pairs too. */
  private boolean hasQueuePairsForBulk(Wiring wiring) {
    int most = 0;
    for (int rank = 0; rank < control.size(); rank++) {
      Map<String, Integer> cablesByDevice = new HashMap<>();
      for (int peer = 0; peer < control.size(); peer++) {
        for (String device : wiring.devices(rank, peer)) {
          most = Math.max(most, cablesByDevice.merge(device, 1, Integer::sum));
          if (most > Fabric.MOST_UNRELIABLE_QUEUE_PAIRS) {
            throw new IllegalArgumentException(
                device
                    + " on rank "
                    + rank
                    + " leads to more than "
                    + Fabric.MOST_UNRELIABLE_QUEUE_PAIRS
                    + " peers, which is all that the UC profile has queue pairs for; use RC, or a"
                    + " device matrix that describes a ring");
          }
        }
      }
    }
    return most * QUEUE_PAIRS_PER_CABLE <= Fabric.MOST_UNRELIABLE_QUEUE_PAIRS;
  }
}
