package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The hosts alpha and beta, joined by a cable, with Weft installed and one folder in common. Each
 * is a set of namespaces with no way out, whose processes all end when it is closed.
 */
final class Cluster implements AutoCloseable {
  static final int ALPHA = 0;
  static final int BETA = 1;

  private static final List<String> NAMES = List.of("alpha", "beta");
  private static final String UNSHARE =
      "unshare --net --uts --mount --pid --fork --kill-child --mount-proc";

  /** The shell stays as the host's first process, which must reap orphans. */
  private static final String BOOT =
      """
      set -e
      hostname "$0"; mount -t tmpfs none /run; ip link set lo up
      mount --bind "$0.hosts" /etc/hosts; mount --bind nsswitch.conf /etc/nsswitch.conf
      # A JVM and OpenMP keep files here under their process ids, which the hosts do not share.
      mount -t tmpfs none /dev/shm
      mkdir -p /tmp/hsperfdata_root; mount -t tmpfs -o mode=755 none /tmp/hsperfdata_root
      echo up; cat; exit
      """;

  private final Path folder;
  private final Installation weft;
  private final List<Process> holders = new ArrayList<>();

  Cluster(Path folder) throws IOException {
    String probe = UNSHARE + " ip link add name one type veth peer name two && nsenter --version";
    assumeTrue(succeeds(probe), "needs unshare, nsenter, ip and the right to make namespaces");
    this.folder = Files.createDirectory(folder.resolve("work")).toRealPath();
    weft = Installation.in(folder.resolve("it's weft"));
    Files.writeString(this.folder.resolve("nsswitch.conf"), "passwd: files\nhosts: files\n");
    try {
      for (int host : List.of(ALPHA, BETA)) {
        boot(host);
      }
      String cable = "ip link add name cable netns " + pid(ALPHA) + " type veth peer name cable";
      assertThat(succeeds(cable + " netns " + pid(BETA))).isTrue();
      for (int host : List.of(ALPHA, BETA)) {
        require(
            host, "ip address add " + address(host) + "/24 dev cable; ip link set dev cable up");
      }
    } catch (IOException | RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /** Skips the test unless these programs are installed. */
  static void assumeInstalled(String... programs) {
    for (String program : programs) {
      assumeTrue(succeeds("command -v " + program), "needs " + program);
    }
  }

  /** From the range that is reserved for examples. */
  static String address(int host) {
    return "192.0.2." + (host + 1);
  }

  /** As on Debian, a host's own name leads to loopback. */
  private void boot(int host) throws IOException {
    String name = NAMES.get(host);
    Files.writeString(
        folder.resolve(name + ".hosts"),
        "127.0.0.1 localhost\n127.0.1.1 %s\n%s %s\n"
            .formatted(name, address(1 - host), NAMES.get(1 - host)));
    ProcessBuilder builder = new ProcessBuilder(UNSHARE.split(" ", -1));
    builder.command().addAll(List.of("sh", "-c", BOOT, name));
    Process holder = builder.directory(folder.toFile()).redirectErrorStream(true).start();
    holders.add(holder);
    assertThat(holder.inputReader(UTF_8).readLine()).isEqualTo("up");
  }

  /**
   * Starts a real sshd on both hosts, and puts an ssh that trusts them first on the PATH. It also
   * knows alpha as "first", a name that nothing resolves.
   */
  void startSsh() throws IOException {
    assumeInstalled("/usr/sbin/sshd", "ssh", "ssh-keygen");
    require(
        ALPHA,
        """
        for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key.key; done
        echo "* $(cat host.key.pub)" >known_hosts
        printf '%s\\n' "HostKey $PWD/host.key" "AuthorizedKeysFile $PWD/user.key.pub" \\
          'StrictModes no' 'PidFile none' 'PasswordAuthentication no' \\
          "SetEnv HOME=$PWD XDG_CACHE_HOME=/dev/null" >sshd_config
        printf '%s\\n' "IdentityFile $PWD/user.key" "UserKnownHostsFile $PWD/known_hosts" \\
          'IdentitiesOnly yes' 'BatchMode yes' 'Host first' 'HostName alpha' >ssh_config
        printf '#!/bin/sh\\nexec %s -F %s "$@"\\n' "$(command -v ssh)" "$PWD/ssh_config" >ssh
        install ssh "$INSTALLED/bin"
        """);
    for (int host : List.of(ALPHA, BETA)) {
      require(
          host,
          """
          mkdir /run/sshd; /usr/sbin/sshd -f "$PWD/sshd_config"
          until [[ $(ss -Hltn 'sport = 22') ]]; do sleep 0.05; done
          """);
    }
  }

  /** The folder in which scripts run, which is also the user's home. */
  Path folder() {
    return folder;
  }

  /** Starts a Bash script on a host, as {@link Installation#shell} would run it. */
  ChildProcess start(int host, String script) throws IOException {
    Path file = Files.createTempFile(folder, "script", ".sh");
    Files.writeString(file, "cd \"$HOME\" || exit\n" + script);
    ProcessBuilder builder = weft.shell(folder);
    builder.environment().put("HOME", folder.toString());
    builder.command("nsenter", "-t", pid(host), "-n", "-u", "-m", "-p");
    // Tests that a script has started in the background would pass on that they ignore SIGINT.
    builder.command().addAll(List.of("env", "--default-signal=INT", "bash", file.toString()));
    return ChildProcess.start(builder);
  }

  ChildProcess.Outcome run(int host, String script) throws IOException {
    try (ChildProcess child = start(host, script)) {
      return child.await();
    }
  }

  /** Runs a script, each command of which must succeed. */
  void require(int host, String script) throws IOException {
    run(host, "set -e\n" + script).succeeded();
  }

  private String pid(int host) {
    return Long.toString(holders.get(host).children().findFirst().orElseThrow().pid());
  }

  private static boolean succeeds(String script) {
    return ChildProcess.run(new ProcessBuilder("sh", "-c", script)).status() == 0;
  }

  @Override
  public void close() {
    holders.forEach(Process::destroyForcibly);
  }
}
