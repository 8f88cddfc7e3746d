package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;

/** Compares the ranks' descriptions of something, and says where they first differ. */
final class RankComparison {
  private RankComparison() {}

  /**
   * Throws on every rank unless all pass the same facts, each of which completes "rank 0 has". Only
   * a checksum travels while they agree, in a call that has the check's name as its label.
   */
  static void requireSame(
      Group group, String check, List<String> facts, String problem, String remedy) {
    byte[] mine = encode(facts);
    long checksum = new Checksum64().of(MemorySegment.ofArray(mine));
    long[] greatestAndLeast = {checksum, ~checksum};
    group.labelled(check).allReduce(greatestAndLeast, ReduceOp.MAX);
    if (greatestAndLeast[0] == ~greatestAndLeast[1]) {
      return;
    }
    List<List<String>> all = group.allGatherBytes(mine).stream().map(b -> decode(b)).toList();
    List<Integer> culprits = outsidePlurality(group, all);
    String verdict =
        culprits.size() == group.size()
            ? ""
            : "; " + name(culprits) + (culprits.size() == 1 ? " is" : " are") + " in the minority";
    throw new ReplicaMismatchException(
        problem + ": " + firstDifference(group, all) + verdict + "; " + remedy, culprits);
  }

  private static String firstDifference(Group group, List<List<String>> all) {
    for (int i = 0; ; i++) {
      int index = i;
      Map<String, List<Integer>> holders =
          ranksBy(group, all, facts -> index < facts.size() ? facts.get(index) : "nothing more");
      if (holders.size() > 1) {
        StringJoiner text = new StringJoiner(", but ");
        holders.forEach(
            (fact, ranks) ->
                text.add(name(ranks) + (ranks.size() > 1 ? " have " : " has ") + fact));
        return text.toString();
      }
    }
  }

  private static List<Integer> outsidePlurality(Group group, List<List<String>> all) {
    List<List<Integer>> sets = new ArrayList<>(ranksBy(group, all, facts -> facts).values());
    sets.sort((a, b) -> b.size() - a.size());
    boolean tie = sets.get(0).size() == sets.get(1).size();
    return sets.stream().skip(tie ? 0 : 1).flatMap(List::stream).sorted().toList();
  }

  private static <K> Map<K, List<Integer>> ranksBy(
      Group group, List<List<String>> all, Function<List<String>, K> key) {
    Map<K, List<Integer>> ranks = new LinkedHashMap<>();
    List<Integer> worldRanks = group.worldRanks();
    for (int rank = 0; rank < all.size(); rank++) {
      ranks
          .computeIfAbsent(key.apply(all.get(rank)), _ -> new ArrayList<>())
          .add(worldRanks.get(rank));
    }
    return ranks;
  }

  /** Gives, for example, "ranks 0-2, 5". */
  static String name(List<Integer> ranks) {
    StringJoiner text = new StringJoiner(", ", ranks.size() == 1 ? "rank " : "ranks ", "");
    int first = 0;
    for (int i = 0; i < ranks.size(); i++) {
      if (i + 1 == ranks.size() || ranks.get(i + 1) != ranks.get(i) + 1) {
        text.add(first == i ? "" + ranks.get(i) : ranks.get(first) + "-" + ranks.get(i));
        first = i + 1;
      }
    }
    return text.toString();
  }

  static byte[] encode(List<String> facts) {
    List<byte[]> texts = facts.stream().map(fact -> fact.getBytes(UTF_8)).toList();
    ByteBuffer out = ByteBuffer.allocate(texts.stream().mapToInt(t -> 4 + t.length).sum());
    texts.forEach(text -> out.putInt(text.length).put(text));
    return out.array();
  }

  static List<String> decode(byte[] bytes) {
    List<String> facts = new ArrayList<>();
    for (ByteBuffer in = ByteBuffer.wrap(bytes); in.hasRemaining(); ) {
      byte[] text = new byte[in.getInt()];
      in.get(text);
      facts.add(new String(text, UTF_8));
    }
    return facts;
  }
}
