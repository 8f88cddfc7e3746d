package dev.weft.internal.failure;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.HostPair;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * A {@link HostPair} with what the engine's tests need. A test is skipped where it is impossible.
 */
public final class TwoHosts implements AutoCloseable {
  static final String NEEDS = HostPair.NEEDS;
  static final boolean POSSIBLE = HostPair.isPossible();

  private final HostPair hosts;

  public TwoHosts() throws IOException {
    assumeTrue(POSSIBLE, NEEDS);
    hosts = new HostPair();
  }

  public static String address(int host) {
    return HostPair.address(host);
  }

  static Map<String, String> settings(int host) {
    return Map.of("WEFT_COORDINATOR", address(0) + ":29500", "WEFT_HOST_ID", "host" + host);
  }

  public List<String> enter(int host) {
    return hosts.enter(host);
  }

  /** Threads that the caller starts afterwards are on that host too. */
  public void moveThreadTo(int host) {
    Syscalls.enterNetworkOf(hosts.pid(host));
  }

  /** A connection whose packets are lost ends in a second or two, not in a quarter of an hour. */
  void makeTcpGiveUpEarly() {
    for (int host = 0; host < 2; host++) {
      run(host, "echo 2 >/proc/sys/net/ipv4/tcp_retries2");
    }
  }

  public void run(int host, String script) {
    hosts.run(host, script);
  }

  @Override
  public void close() {
    hosts.close();
  }
}
