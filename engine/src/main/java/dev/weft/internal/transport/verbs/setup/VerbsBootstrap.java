package dev.weft.internal.transport.verbs.setup;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.VerbsSettings;
import dev.weft.internal.config.VerbsSettings.Profile;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.TransportFactory;
import dev.weft.internal.transport.verbs.Capabilities;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import dev.weft.internal.transport.verbs.Port;
import dev.weft.internal.transport.verbs.Ports;
import dev.weft.internal.transport.verbs.VerbsAgreement;
import dev.weft.internal.transport.verbs.VerbsContext;
import dev.weft.internal.transport.verbs.VerbsTransport;
import dev.weft.internal.transport.verbs.Wiring;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sets up the verbs transport. The constructor opens this rank's devices and publishes what they
 * can do. Then {@link #agree} settles a profile with the other ranks and tests the cables.
 */
public final class VerbsBootstrap implements TransportFactory.Setup {
  private static final int QUEUE_PAIRS_PER_CABLE = 2;

  /** A cloud host can have dozens of devices that fail alike. */
  private static final int MOST_REASONS = 4;

  private final ControlChannel control;
  private final Fabric fabric;
  private final Ports ports;
  private @Nullable DeviceMatrix matrix;
  private @Nullable VerbsContext context;

  /** Uses the matrix, if there is one, in place of the file that the settings name. */
  public VerbsBootstrap(ControlChannel control, Fabric fabric, @Nullable DeviceMatrix matrix) {
    this.control = control;
    this.fabric = fabric;
    this.matrix = matrix;
    ports = new Ports(fabric);
    try {
      StartupStep.publish(control, Capabilities.SERVICE, () -> openDevices().encode());
    } catch (RuntimeException | Error e) {
      ports.close();
      throw e;
    }
  }

  /** If one rank cannot start, every rank throws its reason. */
  @Override
  public VerbsTransport agree() {
    try {
      StartupStep.awaitPublished(control, Capabilities.SERVICE);
      List<Capabilities> members = new ArrayList<>();
      for (int rank = 0; rank < control.size(); rank++) {
        members.add(Capabilities.of(control, rank));
      }
      int switchedCables = agreeOnCables(members);
      Wiring wiring = new Wiring(matrix, switchedCables);
      for (int rank = 0; rank < members.size(); rank++) {
        wiring.add(rank, members.get(rank));
      }
      boolean reliable = agreeOnProfile(members);
      boolean bulk =
          (reliable || hasQueuePairsForBulk(wiring))
              && members.stream().noneMatch(Capabilities::smallFramesOnly);
      boolean ring = members.stream().anyMatch(Capabilities::prefersRing);
      VerbsAgreement agreement = new VerbsAgreement(reliable, bulk, ring, matrix, switchedCables);
      StartupStep.run(
          control,
          () -> {
            context = new VerbsContext(control, agreement, ports);
            return new byte[0];
          });
      new CableProbe(control, wiring, ports, reliable, fabric.longestFlight()).run();
      return new VerbsTransport(Objects.requireNonNull(context));
    } catch (RuntimeException | Error e) {
      if (context == null) {
        ports.close();
      } else {
        context.close();
      }
      throw e;
    }
  }

  private Capabilities openDevices() {
    VerbsSettings settings = control.settings().verbs();
    Profile profile = settings.profile();
    Path file = settings.matrixFile();
    if (matrix == null && file != null) {
      matrix = DeviceMatrix.read(file);
    }
    List<String> switched = List.of();
    if (matrix == null) {
      switched = openSwitchedDevices();
    } else {
      List<Integer> slots = control.slots();
      matrix = slots.isEmpty() ? matrix : matrix.select(slots);
      openRow(matrix);
    }
    for (Port port : ports.all()) {
      if (profile != Profile.UC && !port.device().isReliable()) {
        if (profile == Profile.RC) {
          throw Objects.requireNonNull(settings.profileText())
              .invalid("auto or uc, as " + port.name() + " has no RC queue pairs");
        }
        profile = Profile.UC;
      }
    }
    String digest = matrix == null ? "" : matrix.digest();
    return new Capabilities(
        profile, settings.smallFramesOnly(), settings.prefersRing(), digest, switched);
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
    if (reasons.size() > MOST_REASONS) {
      int more = reasons.size() - MOST_REASONS;
      reasons.subList(MOST_REASONS, reasons.size()).clear();
      reasons.add("and " + more + " more, which weft doctor lists");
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

  /** Requires one matrix or none, and returns how many devices every rank has on the switch. */
  private int agreeOnCables(List<Capabilities> members) {
    int cables = DeviceMatrix.MOST_CABLES;
    for (int rank = 0; rank < members.size(); rank++) {
      if (!members.get(rank).matrixDigest().equals(members.getFirst().matrixDigest())) {
        throw new IllegalArgumentException(
            "ranks 0 and "
                + rank
                + " do not have the same device matrix; give every rank one copy");
      }
      cables = Math.min(cables, members.get(rank).devices().size());
    }
    return cables;
  }

  private static boolean agreeOnProfile(List<Capabilities> members) {
    List<Profile> profiles = members.stream().map(Capabilities::profile).toList();
    if (profiles.contains(Profile.RC) && profiles.contains(Profile.UC)) {
      throw new IllegalArgumentException(
          "rank "
              + profiles.indexOf(Profile.RC)
              + " insists on the RC profile but rank "
              + profiles.indexOf(Profile.UC)
              + " needs UC; set "
              + VerbsSettings.PROFILE
              + " to auto on every rank");
    }
    return !profiles.contains(Profile.UC);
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
