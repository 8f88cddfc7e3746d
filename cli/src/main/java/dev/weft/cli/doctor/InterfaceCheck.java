package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Lists the network interfaces that are up and have an address. */
final class InterfaceCheck {
  private static final String NAME = "interfaces";

  private InterfaceCheck() {}

  static CheckResult run(Machine machine) {
    List<String> lines = new ArrayList<>();
    List<String> outward = new ArrayList<>();
    try {
      for (NetworkInterface each :
          NetworkInterface.networkInterfaces()
              .sorted(Comparator.comparing(NetworkInterface::getName))
              .toList()) {
        if (each.isUp() && each.inetAddresses().findAny().isPresent()) {
          lines.add(describe(machine, each));
          if (!each.isLoopback()) {
            outward.add(each.getName());
          }
        }
      }
    } catch (SocketException e) {
      lines.clear();
    }
    if (lines.isEmpty()) {
      return CheckResult.lacking(
          NAME,
          Status.FAILED,
          "no interface is up, so ranks cannot find each other",
          "bring up at least loopback: ip link set lo up");
    }
    if (outward.isEmpty()) {
      return CheckResult.lacking(
              NAME,
              Status.ABSENT,
              "only loopback is up, which is enough for one host",
              "for several hosts, bring up an interface and give it an address")
          .with(lines);
    }
    return CheckResult.ok(NAME, String.join(", ", outward)).with(lines);
  }

  private static String describe(Machine machine, NetworkInterface each) throws SocketException {
    List<String> facts = new ArrayList<>();
    each.inetAddresses().forEach(a -> facts.add(a.getHostAddress().replaceFirst("%.*", "")));
    facts.add("MTU " + each.getMTU());
    String speed = machine.read("sys/class/net/" + each.getName() + "/speed");
    if (speed.matches("[1-9]\\d*")) {
      facts.add(speed + " Mbit/s");
    }
    return each.getName() + ": " + String.join(", ", facts);
  }
}
