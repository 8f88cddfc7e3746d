package dev.weft.internal.failure;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Two network namespaces joined by a cable. They have no names and no way out, and vanish with the
 * processes in them.
 */
public final class TwoHosts implements AutoCloseable {
  static final String NEEDS = "needs unshare, nsenter, ip, nft and the right to make namespaces";
  static final boolean POSSIBLE = probe();

  private final List<Process> holders = new ArrayList<>();

  public TwoHosts() throws IOException {
    assumeTrue(POSSIBLE, NEEDS);
    try {
      for (int host = 0; host < 2; host++) {
        Process holder =
            new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec cat").start();
        holders.add(holder);
        if (holder.inputReader(StandardCharsets.UTF_8).readLine() == null) {
          throw new IOException("unshare failed");
        }
      }
      run(0, "ip link add name cable type veth peer name cable netns " + holders.get(1).pid());
      for (int host = 0; host < 2; host++) {
        String plugIn = "ip address add " + address(host) + "/24 dev cable";
        run(host, plugIn + " && ip link set lo up && ip link set dev cable up");
      }
    } catch (IOException | RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  private static boolean probe() {
    String script =
        "ip link add name one type veth peer name two && nsenter -t $$ -n true && "
            + Firewall.bothWays(0, Firewall.RESET).command();
    return Commands.run(List.of("unshare", "--net", "sh", "-c", script), Map.of()).status() == 0;
  }

  /** Private, so that only tests that ask for it encrypt. */
  public static String address(int host) {
    return "10.7.0." + (host + 1);
  }

  static Map<String, String> settings(int host) {
    return Map.of("WEFT_COORDINATOR", address(0) + ":29500", "WEFT_HOST_ID", "host" + host);
  }

  public List<String> enter(int host) {
    return List.of("nsenter", "-t", Long.toString(holders.get(host).pid()), "-n");
  }

  /** Threads that the caller starts afterwards are on that host too. */
  public void moveThreadTo(int host) {
    Syscalls.enterNetworkOf(holders.get(host).pid());
  }

  /** A connection whose packets are lost ends in a second or two, not in a quarter of an hour. */
  void makeTcpGiveUpEarly() {
    for (int host = 0; host < 2; host++) {
      run(host, "echo 2 >/proc/sys/net/ipv4/tcp_retries2");
    }
  }

  public void run(int host, String script) {
    List<String> command = new ArrayList<>(enter(host));
    command.addAll(List.of("sh", "-c", script));
    Commands.require(command.toArray(String[]::new));
  }

  @Override
  public void close() {
    holders.forEach(Process::destroyForcibly);
  }
}
