package dev.weft.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Ranks with different meshes would split into groups that work, but reduce the wrong data. */
final class MeshConsistency {
  private static final int RANKS_SHOWN = 8;

  private MeshConsistency() {}

  /** Throws on every rank unless all ranks give the same text. */
  static void require(Group world, String request) {
    List<byte[]> requests = world.allGatherBytes(request.getBytes(UTF_8));
    Map<String, List<Integer>> ranksByRequest = new LinkedHashMap<>();
    for (int rank = 0; rank < requests.size(); rank++) {
      String text = new String(requests.get(rank), UTF_8);
      ranksByRequest.computeIfAbsent(text, _ -> new ArrayList<>()).add(rank);
    }
    if (ranksByRequest.size() > 1) {
      throw new IllegalArgumentException(
          "all ranks must ask the same mesh for the same axes, but "
              + ranksByRequest.entrySet().stream()
                  .limit(RANKS_SHOWN)
                  .map(entry -> ranks(entry.getValue()) + " asked for " + entry.getKey())
                  .collect(Collectors.joining("; ")));
    }
  }

  private static String ranks(List<Integer> ranks) {
    if (ranks.size() > RANKS_SHOWN) {
      return ranks.size() + " ranks, the first being " + ranks.getFirst() + ",";
    }
    return ranks.size() == 1 ? "rank " + ranks.getFirst() : "ranks " + ranks;
  }
}
