package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.config.VerbsSettings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Checks that libibverbs can use the RDMA devices that the kernel has, that a port is active, and
 * that a job could create its queue pairs there.
 */
final class VerbsCheck {
  static final String DEVICES = "sys/class/infiniband";

  private static final String NAME = "verbs";

  private VerbsCheck() {}

  /** Gives the names of the devices that libibverbs can use. */
  interface UsableDevices {
    List<String> get() throws IOException;
  }

  /** Opens a device as a job would, and gives the reason if that fails. */
  interface DeviceTrial {
    Optional<String> refusal(String device);
  }

  static CheckResult run(Machine machine, UsableDevices usable, DeviceTrial trial) {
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
    List<String> details = describe(machine, devices);
    Map<String, String> refused = new LinkedHashMap<>();
    try {
      for (String device : names) {
        if (activePorts(machine, device) > 0) {
          trial.refusal(device).ifPresent(reason -> refused.put(device, reason));
        }
      }
      details.addAll(refused.values());
      return judge(machine, devices, names, refused.keySet(), trouble).with(details);
    } catch (IllegalArgumentException badSetting) {
      return CheckResult.lacking(
              NAME, trouble, String.valueOf(badSetting.getMessage()), "correct or unset it")
          .with(details);
    }
  }

  private static CheckResult judge(
      Machine machine,
      List<String> devices,
      List<String> usable,
      Set<String> refused,
      Status trouble) {
    List<String> hidden = devices.stream().filter(device -> !usable.contains(device)).toList();
    long active =
        usable.stream()
            .filter(device -> !refused.contains(device))
            .mapToLong(device -> activePorts(machine, device))
            .sum();
    if (!refused.isEmpty()) {
      boolean othersServe = active > 0 && !namesAny(machine, refused);
      return CheckResult.lacking(
          NAME,
          othersServe ? Status.WARNING : trouble,
          "a job cannot use " + String.join(", ", refused),
          active > 0
              ? "name only the other devices in " + VerbsSettings.DEVICE + ", or name none"
              : "remove the cause that is given for a device, or run the job over TCP");
    }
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

  /** A matrix overrides the list, and its row for this host is not known here. */
  private static boolean namesAny(Machine machine, Set<String> devices) {
    return machine.settings().verbs().matrixFile() == null
        && machine.settings().switchedDevices().stream()
            .anyMatch(name -> devices.contains(name.replaceFirst(":\\d+$", "")));
  }

  private static long activePorts(Machine machine, String device) {
    return ports(machine, device).stream()
        .filter(port -> state(machine, port).equals("ACTIVE"))
        .count();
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
