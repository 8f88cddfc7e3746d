package dev.weft.djl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.List;

/** Checks that the ranks have been set up alike. */
final class Agreement {
  private static final String SEPARATOR = "\0";

  private Agreement() {}

  /** Throws on every rank, with the first fact in which a rank differs from rank 0. */
  static void require(Group group, List<String> facts, String remedy) {
    long[] extremes = {facts.hashCode(), -(long) facts.hashCode()};
    group.allReduce(extremes, ReduceOp.MAX);
    if (extremes[0] == -extremes[1]) {
      return;
    }
    List<byte[]> all = group.allGatherBytes(String.join(SEPARATOR, facts).getBytes(UTF_8));
    List<String> first = split(all.getFirst());
    for (int rank = 1; rank < all.size(); rank++) {
      List<String> other = split(all.get(rank));
      for (int i = 0; i < Math.max(first.size(), other.size()); i++) {
        if (!factAt(first, i).equals(factAt(other, i))) {
          throw new IllegalArgumentException(
              "Rank 0 has %s, but rank %d has %s. %s."
                  .formatted(factAt(first, i), rank, factAt(other, i), remedy));
        }
      }
    }
  }

  private static List<String> split(byte[] facts) {
    return List.of(new String(facts, UTF_8).split(SEPARATOR, -1));
  }

  private static String factAt(List<String> facts, int index) {
    return index < facts.size() ? facts.get(index) : "nothing more";
  }
}
