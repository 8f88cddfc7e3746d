package dev.weft.internal.rendezvous;

import dev.weft.internal.text.Printable;
import java.util.ArrayList;
import java.util.List;

/** Where the ranks of a job find their coordinator, rank 0. */
public sealed interface RendezvousAddress {
  /**
   * Rank 0 listens on one of these hosts, at one of these ports.
   *
   * @param hosts names or literal addresses, the likeliest first
   * @param ports one that the user has named, or several that Weft has derived
   * @param meeting tells this job's coordinator from others at those ports, and is never 0
   * @param origin the variable that the hosts came from
   */
  record At(List<String> hosts, List<Integer> ports, long meeting, String origin)
      implements RendezvousAddress {
    /** A port that the user has named is the job's own, so all such jobs share this number. */
    static final long NAMED_PORT = 1;

    /** Derived ports lie below the usual values of MASTER_PORT, and Linux's ephemeral range. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 9_000;
    private static final int DERIVED = 4;

    static At named(List<String> hosts, int port, String origin) {
      return new At(hosts, List.of(port), NAMED_PORT, origin);
    }

    /** For a launcher that names no free port, but gives all ranks of a job the same key. */
    static At derived(List<String> hosts, String key, String origin) {
      long meeting = digest(key) | 2;
      List<Integer> ports = new ArrayList<>();
      for (long i = 0; i < DERIVED; i++) {
        ports.add(FIRST_PORT + Math.floorMod((meeting >> 16) + (i * (PORTS / DERIVED)), PORTS));
      }
      return new At(hosts, ports, meeting, origin);
    }

    public static At parse(String text, String origin) {
      int colon = text.lastIndexOf(':');
      String host = text.substring(0, Math.max(colon, 0));
      boolean bracketed = host.startsWith("[") && host.endsWith("]");
      String bare = bracketed ? host.substring(1, host.length() - 1) : host;
      int port = portOf(text.substring(colon + 1));
      boolean wellFormed = bracketed ? bare.contains(":") : HostNames.isWellFormed(bare);
      if (bare.isEmpty() || port < 0 || !wellFormed) {
        throw new IllegalArgumentException(
            origin
                + " is \""
                + Printable.of(text)
                + "\"; set it to host:port or [IPv6]:port, with a port from 1 to 65535");
      }
      return named(List.of(bare), port, origin);
    }

    private static int portOf(String text) {
      try {
        int port = Integer.parseInt(text);
        return port >= 1 && port <= 65_535 ? port : -1;
      } catch (NumberFormatException e) {
        return -1;
      }
    }

    boolean isDerived() {
      return meeting != NAMED_PORT;
    }

    /** Whether every host reads it as one and the same address. */
    boolean isLiteral() {
      return hosts.size() == 1 && HostNames.isLiteral(hosts.getFirst());
    }

    IllegalArgumentException notAnAddress(String host) {
      return new IllegalArgumentException(
          ("the host \"" + Printable.of(host) + "\" from " + origin)
              + " is neither an address nor a name; set WEFT_COORDINATOR to rank 0's address and a"
              + " free port");
    }
  }

  /**
   * All ranks share a host, and rank 0 leaves its port in a file.
   *
   * @param key what tells this job from others of the same user
   */
  record OnThisHost(String key) implements RendezvousAddress {
    /** The port that rank 0 prefers, where a latecomer finds it after the file has gone. */
    int usualPort() {
      return At.derived(List.of(), key, "").ports().getFirst();
    }
  }

  /**
   * The launcher does not say.
   *
   * @param problem the error to give if the job needs a coordinator
   */
  record Unknown(String problem) implements RendezvousAddress {}

  /** A number for a job's key. Keys that are alike get numbers that are not. */
  static long digest(String key) {
    long hash = 0;
    for (int i = 0; i < key.length(); i++) {
      hash = (hash + key.charAt(i)) * 0x9e37_79b9_7f4a_7c15L;
      hash ^= hash >>> 29;
    }
    return hash;
  }
}
