package dev.weft.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.os.Proc;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What the ranks tell each other at start-up: where each runs, and the settings that they must
 * share.
 */
final class HostTable {
  private static final int HOST = 0;
  private static final int KERNEL = 1;
  private static final int CORES = 2;
  private static final int SETTINGS = 3;

  private final String[][] cards;
  private final boolean crowded;

  /** Fails on every rank if their {@code sharedSettings} differ. */
  HostTable(ControlChannel control, String sharedSettings) {
    String host = control.hostName(control.rank()) + " " + control.settings().hostId();
    String card = String.join("\0", host, kernel(host), allowedCores(), sharedSettings);
    List<byte[]> all = control.allGather(card.getBytes(UTF_8));
    cards = new String[all.size()][];
    for (int rank = 0; rank < cards.length; rank++) {
      cards[rank] = new String(all.get(rank), UTF_8).split("\0", -1);
      if (!cards[rank][SETTINGS].equals(cards[0][SETTINGS])) {
        throw new IllegalArgumentException(
            "rank 0 has %s, but rank %d has %s; give every rank the same settings"
                .formatted(cards[0][SETTINGS], rank, cards[rank][SETTINGS]));
      }
    }
    crowded = isCrowded(cards[control.rank()][KERNEL]);
  }

  boolean together(int rank, int other) {
    return cards[rank][HOST].equals(cards[other][HOST])
        && cards[rank][KERNEL].equals(cards[other][KERNEL]);
  }

  /** Whether this machine runs more ranks than it has cores for them. */
  boolean isCrowded() {
    return crowded;
  }

  private boolean isCrowded(String kernel) {
    BigInteger cores = BigInteger.ZERO;
    int ranks = 0;
    for (String[] card : cards) {
      if (card[KERNEL].equals(kernel)) {
        ranks++;
        cores = cores.or(new BigInteger(card[CORES], 16));
      }
    }
    return ranks > cores.bitCount();
  }

  /** Tells machines apart even when containers give them equal, or different, names. */
  private static String kernel(String fallback) {
    String bootId = Proc.bootId();
    return bootId.isEmpty() ? fallback : bootId;
  }

  /**
   * A hexadecimal mask. A rank that is bound to one core cannot tell alone whether it shares it.
   */
  private static String allowedCores() {
    String key = "Cpus_allowed:";
    for (String line : lines("/proc/self/status")) {
      if (line.startsWith(key)) {
        return line.substring(key.length()).strip().replace(",", "");
      }
    }
    int cores = Runtime.getRuntime().availableProcessors();
    return BigInteger.ONE.shiftLeft(cores).subtract(BigInteger.ONE).toString(16);
  }

  private static List<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of(file), UTF_8);
    } catch (IOException notLinux) {
      return List.of();
    }
  }
}
