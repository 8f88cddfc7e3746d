package dev.weft.testsupport;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Two network namespaces, each with a device named {@code cable} that leads to the other. They have
 * no names and no way out, and vanish with the processes in them.
 */
public final class HostPair implements AutoCloseable {
  public static final String NEEDS =
      "needs unshare, nsenter, ip, nft and the right to make namespaces";

  private final List<Process> holders = new ArrayList<>();

  public HostPair() throws IOException {
    try {
      for (int host = 0; host < 2; host++) {
        Process holder =
            new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec cat").start();
        holders.add(holder);
        if (holder.inputReader(StandardCharsets.UTF_8).readLine() == null) {
          throw new IOException("unshare failed");
        }
      }
      run(0, "ip link add name cable type veth peer name cable netns " + pid(1));
      for (int host = 0; host < 2; host++) {
        String plugIn = "ip address add " + address(host) + "/24 dev cable";
        run(host, plugIn + " && ip link set lo up && ip link set dev cable up");
      }
    } catch (IOException | RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  public static boolean isPossible() {
    String script =
        "ip link add name one type veth peer name two && nsenter -t $$ -n true && nft 'add table ip"
            + " cut; add chain ip cut input { type filter hook input priority 0; }; add rule ip cut"
            + " input iifname one meta l4proto tcp reject with tcp reset'";
    try {
      ProcessBuilder probe = new ProcessBuilder("unshare", "--net", "sh", "-c", script);
      return ChildProcess.run(probe).status() == 0;
    } catch (UncheckedIOException notInstalled) {
      return false;
    }
  }

  /** Private, so that only tests that ask for it encrypt. */
  public static String address(int host) {
    return "10.7.0." + (host + 1);
  }

  /** A process on that host. */
  public long pid(int host) {
    return holders.get(host).pid();
  }

  /** What goes before a command that is to run on a host. */
  public List<String> enter(int host) {
    return List.of("nsenter", "-t", Long.toString(pid(host)), "-n");
  }

  public void run(int host, String script) {
    List<String> command = new ArrayList<>(enter(host));
    command.addAll(List.of("sh", "-c", script));
    ChildProcess.run(new ProcessBuilder(command)).succeeded();
  }

  @Override
  public void close() {
    holders.forEach(Process::destroyForcibly);
  }
}
