package dev.weft.internal.rendezvous;

import dev.weft.internal.text.Printable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Locale;

/** Where the ranks of a job find their coordinator, rank 0. */
public sealed interface RendezvousAddress {
  /**
   * Rank 0 listens at a known address.
   *
   * @param host a name or a literal address
   * @param port the port
   * @param origin the variable that it came from
   */
  record At(String host, int port, String origin) implements RendezvousAddress {
    static At parse(String text, String origin) {
      int colon = text.lastIndexOf(':');
      String host = text.substring(0, Math.max(colon, 0));
      boolean bracketed = host.startsWith("[") && host.endsWith("]");
      String bare = bracketed ? host.substring(1, host.length() - 1) : host;
      int port = portOf(text.substring(colon + 1));
      if (bare.isBlank() || port < 0 || bare.contains(":") != bracketed || bare.contains("/")) {
        throw new IllegalArgumentException(
            origin
                + " is \""
                + Printable.of(text)
                + "\"; set it to host:port or [IPv6]:port, with a port from 1 to 65535");
      }
      return new At(bare, port, origin);
    }

    private static int portOf(String text) {
      try {
        int port = Integer.parseInt(text);
        return port >= 1 && port <= 65_535 ? port : -1;
      } catch (NumberFormatException e) {
        return -1;
      }
    }

    /**
     * Whether every host reads it as the same address. Many hosts resolve their own name to a
     * loopback address, which says nothing about where the other ranks are.
     */
    boolean isLiteral() {
      boolean dotted = true;
      for (int i = 0; i < host.length(); i++) {
        dotted &= host.charAt(i) == '.' || Character.isDigit(host.charAt(i));
      }
      return dotted || host.contains(":") || host.toLowerCase(Locale.ROOT).equals("localhost");
    }

    InetSocketAddress resolve() {
      try {
        return new InetSocketAddress(InetAddress.getByName(host), port);
      } catch (UnknownHostException e) {
        throw new IllegalArgumentException(
            "the host \""
                + Printable.of(host)
                + "\" from "
                + origin
                + " is unknown; set WEFT_COORDINATOR to rank 0's address and a free port",
            e);
      }
    }
  }

  /**
   * All ranks share a host, and rank 0 leaves its port in a file.
   *
   * @param key what tells this job from others of the same user
   */
  record OnThisHost(String key) implements RendezvousAddress {}

  /**
   * The launcher does not say.
   *
   * @param problem the error to give if the job needs a coordinator
   */
  record Unknown(String problem) implements RendezvousAddress {}
}
