package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Checks that libibverbs can use the RDMA devices that the kernel has, and that a port is active.
 */
final class VerbsCheck {
  static final String DEVICES = "sys/class/infiniband";

  private static final String NAME = "verbs";

  private VerbsCheck() {}

  /** Gives the names of the devices that libibverbs can use. */
  interface UsableDevices {
    List<String> get() throws IOException;
  }

  static CheckResult run(Machine machine, UsableDevices usable) {
    boolean needed = machine.insistsOn(NAME) || machine.settings().namesRdmaDevices();
    List<String> devices = machine.list(DEVICES);
    if (devices.isEmpty()) {
      return CheckResult.lacking(
          NAME,
          needed ? Status.FAILED : Status.ABSENT,
          "the kernel has no RDMA device" + (needed ? ", but the environment asks for verbs" : ""),
          "load the card's driver and install rdma-core; without a card: rdma link add rxe0 type"
              + " rxe netdev IFACE");
    }
    Status trouble = needed ? Status.FAILED : Status.WARNING;
    List<String> names;
    try {
      names = usable.get();
    } catch (IOException e) {
      return CheckResult.lacking(
              NAME,
              trouble,
              String.valueOf(e.getMessage()),
              "install rdma-core with its providers, and modprobe ib_uverbs")
          .with(describe(machine, devices));
    }
    return judge(machine, devices, names, trouble).with(describe(machine, devices));
  }

  private static CheckResult judge(
      Machine machine, List<String> devices, List<String> usable, Status trouble) {
    List<String> hidden = devices.stream().filter(device -> !usable.contains(device)).toList();
    long active =
        usable.stream()
            .flatMap(device -> ports(machine, device).stream())
            .filter(port -> state(machine, port).equals("ACTIVE"))
            .count();
    if (!hidden.isEmpty()) {
      return CheckResult.lacking(
          NAME,
          active > 0 ? Status.WARNING : trouble,
          "libibverbs cannot use " + String.join(", ", hidden),
          "install the card's provider (ibverbs-providers) and give this user, or container,"
              + " access to /dev/infiniband");
    }
    if (active == 0) {
      return CheckResult.lacking(
          NAME,
          trouble,
          "no RDMA port is active",
          "check the cable and bring the interface up; InfiniBand also needs a subnet manager");
    }
    return CheckResult.ok(NAME, active + (active == 1 ? " active port" : " active ports"));
  }

  private static List<String> describe(Machine machine, List<String> devices) {
    List<String> lines = new ArrayList<>();
    for (String device : devices) {
      for (String port : ports(machine, device)) {
        lines.add(
            String.format(
                "%s port %s: %s, %s, %s",
                device,
                port.substring(port.lastIndexOf('/') + 1),
                state(machine, port),
                machine.read(port + "/link_layer"),
                machine.read(port + "/rate")));
      }
    }
    return lines;
  }

  private static List<String> ports(Machine machine, String device) {
    String folder = DEVICES + "/" + device + "/ports/";
    return machine.list(folder).stream().map(folder::concat).toList();
  }

  /** The kernel writes a state as {@code 4: ACTIVE}. */
  private static String state(Machine machine, String port) {
    return machine.read(port + "/state").replaceFirst("^\\d+: *", "");
  }
}
