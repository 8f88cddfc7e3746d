package dev.weft.internal.transport.tcp;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/**
 * One of the two JVMs of {@code scripts/test-netem}. The guest's processor is emulated, so the
 * link's rate and the kernel's limit on a connection's send buffer are both a twentieth of the
 * usual ones.
 */
public final class NetemRank {
  private record Case(String name, String netem, String congestionControl, int stripes) {}

  private static final List<Case> CASES =
      List.of(
          new Case("short", "", "cubic", 1),
          new Case("delay-1", "delay 1ms", "cubic", 4),
          new Case("loss", "delay 1ms loss 0.1%", "cubic", 4),
          new Case("delay-20", "delay 20ms", "cubic", 4),
          new Case("delay-20-bbr", "delay 20ms", "bbr", 2));

  private static final int MEGABITS = 50;
  private static final int SEND_BUFFER_BYTES = (4 << 20) / 20;
  private static final int COUNT = 3 << 18;
  private static final long BYTES = (long) COUNT * Integer.BYTES;

  /** No control connection gets this far. */
  private static final long DATA_BYTES = 100_000;

  private NetemRank() {}

  /** Takes the names of the cases to run, or none for all. */
  public static void main(String[] names) throws IOException, InterruptedException {
    List<Case> chosen =
        CASES.stream().filter(c -> names.length == 0 || List.of(names).contains(c.name)).toList();
    require(chosen.size() >= names.length, "a case is unknown; see scripts/test-netem --help");
    Files.writeString(Path.of("/proc/sys/net/ipv4/tcp_wmem"), "4096 16384 " + SEND_BUFFER_BYTES);
    try (Group world = Weft.init()) {
      for (Case each : chosen) {
        run("tc qdisc replace dev cable root netem rate " + MEGABITS + "mbit " + each.netem);
        run("ip route change 10.0.0.0/24 dev cable congctl " + each.congestionControl);
        world.barrier();
        // A new group has new connections.
        try (Group group = world.split(0, world.rank())) {
          check(each, group);
        }
        world.barrier();
        run("tc qdisc delete dev cable root");
      }
    }
  }

  private static void check(Case test, Group group) throws IOException, InterruptedException {
    int[] data = new int[COUNT];
    Arrays.setAll(data, i -> i * (group.rank() + 1));
    group.allReduce(data, ReduceOp.SUM);
    for (int i = 0; i < COUNT; i++) {
      require(data[i] == 3 * i, "a sum is wrong");
    }
    List<Long> received = bytesReceivedOnDataConnections();
    double buffers = received.stream().mapToLong(bytes -> bytes).sum() / (double) BYTES;
    require(received.size() == test.stripes, test.name + " used " + received.size() + " stripes");
    require(buffers >= 1 && buffers < 1.01, test.name + " moved " + buffers + " buffers");
    // The peer must count its connections before this rank closes them.
    group.barrier();
    if (group.rank() == 0) {
      System.out.printf(
          "PASS %s: stripes %d, buffers each way %.3f%n", test.name, test.stripes, buffers);
    }
  }

  private static List<Long> bytesReceivedOnDataConnections()
      throws IOException, InterruptedException {
    return Pattern.compile("bytes_received:(\\d+)")
        .matcher(run("ss --tcp --info --numeric state established"))
        .results()
        .map(found -> Long.parseLong(found.group(1)))
        .filter(bytes -> bytes > DATA_BYTES)
        .toList();
  }

  private static String run(String command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command.split(" +")).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    require(process.waitFor() == 0, command + ": " + output);
    return output;
  }

  private static void require(boolean holds, String problem) {
    if (!holds) {
      throw new AssertionError(problem);
    }
  }
}
