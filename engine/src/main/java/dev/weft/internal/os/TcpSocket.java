package dev.weft.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.weft.internal.os.Linux.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/**
 * What Linux offers for a TCP connection and the JDK does not. The JDK hides a socket's descriptor,
 * so it is found by the connection's two addresses. The caller must keep the socket open meanwhile.
 */
public final class TcpSocket implements AutoCloseable {
  private static final int AF_INET = 2;
  private static final int AF_INET6 = 10;
  private static final int IPPROTO_TCP = 6;
  private static final int TCP_INFO = 11;
  private static final int TCP_CONGESTION = 13;

  /** Where {@code tcpi_min_rtt} lies in {@code struct tcp_info}. */
  private static final int MIN_RTT = 148;

  private static final int REPLY_BYTES = MIN_RTT + Integer.BYTES;
  private static final int LONGEST_SEARCH = 1 << 14;
  private static final int NONE = -1;

  /** A new socket is mostly near the one before it, so a process with many needs no long search. */
  private static volatile int lastFound;

  private final Arena arena = Arena.ofConfined();
  private final MemorySegment reply = arena.allocate(REPLY_BYTES, Long.BYTES);
  private final MemorySegment replyLength = arena.allocate(JAVA_INT);
  private final int descriptor;

  /** Finds this process's end of a connection. If it is not found, the methods tell nothing. */
  public TcpSocket(InetSocketAddress local, InetSocketAddress remote) {
    descriptor = Linux.isAvailable() ? find(local, remote) : NONE;
  }

  /** The shortest round trip that the kernel has seen, or 0 if it does not tell. */
  public int roundTripMicros() {
    boolean told = ask(TCP_INFO) && replyLength.get(JAVA_INT, 0) == REPLY_BYTES;
    return told ? Math.max(0, reply.get(JAVA_INT, MIN_RTT)) : 0;
  }

  /** The name of the connection's congestion control, or an empty string. */
  public String congestionControl() {
    return ask(TCP_CONGESTION) ? reply.getString(0) : "";
  }

  /** Asks for another congestion control. If the kernel refuses, the present one stays. */
  public void setCongestionControl(String name) {
    if (descriptor != NONE) {
      long text = arena.allocateFrom(name).address();
      Linux.call(Call.SETSOCKOPT, descriptor, IPPROTO_TCP, TCP_CONGESTION, text, name.length(), 0);
    }
  }

  @Override
  public void close() {
    arena.close();
  }

  private int find(InetSocketAddress local, InetSocketAddress remote) {
    int start = lastFound;
    for (int step = 0; step < LONGEST_SEARCH; step++) {
      int candidate = start + (step % 2 == 0 ? -step / 2 : step / 2 + 1);
      if (candidate >= 0
          && hasAddress(Call.GETPEERNAME, candidate, remote)
          && hasAddress(Call.GETSOCKNAME, candidate, local)) {
        lastFound = candidate;
        return candidate;
      }
    }
    return NONE;
  }

  private boolean hasAddress(Call end, int candidate, InetSocketAddress wanted) {
    replyLength.set(JAVA_INT, 0, REPLY_BYTES);
    if (Linux.call(end, candidate, reply.address(), replyLength.address()) < 0) {
      return false;
    }
    int family = reply.get(JAVA_SHORT, 0);
    int port = Short.toUnsignedInt(Short.reverseBytes(reply.get(JAVA_SHORT, 2)));
    if ((family != AF_INET && family != AF_INET6) || port != wanted.getPort()) {
      return false;
    }
    MemorySegment address = family == AF_INET ? reply.asSlice(4, 4) : reply.asSlice(8, 16);
    try {
      // This also turns an IPv4 address that is mapped to IPv6 back, as the JDK's sockets do.
      return InetAddress.getByAddress(address.toArray(JAVA_BYTE)).equals(wanted.getAddress());
    } catch (UnknownHostException wrongLength) {
      throw new AssertionError(wrongLength);
    }
  }

  private boolean ask(int option) {
    replyLength.set(JAVA_INT, 0, REPLY_BYTES);
    long result = reply.address();
    return descriptor != NONE
        && Linux.call(
                Call.GETSOCKOPT, descriptor, IPPROTO_TCP, option, result, replyLength.address(), 0)
            == 0;
  }
}
