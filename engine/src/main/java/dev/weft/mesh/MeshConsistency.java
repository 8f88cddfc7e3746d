package dev.weft.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import dev.weft.internal.blame.MajorityVote;
import dev.weft.internal.text.MessageFormats;
import java.util.List;
import java.util.stream.Collectors;

/** Ranks with different meshes would split into groups that work, but reduce the wrong data. */
final class MeshConsistency {
  private static final int REQUESTS_SHOWN = 8;

  private MeshConsistency() {}

  /** Throws on every rank unless all ranks give the same text. */
  static void require(Group world, String request) {
    List<byte[]> requests = world.allGatherBytes(request.getBytes(UTF_8));
    MajorityVote<String, Integer> vote = new MajorityVote<>();
    for (int rank = 0; rank < requests.size(); rank++) {
      vote.add(rank, new String(requests.get(rank), UTF_8));
    }
    if (vote.differs()) {
      throw new IllegalArgumentException(
          "all ranks must ask the same mesh for the same axes, but "
              + vote.byValue().entrySet().stream()
                  .limit(REQUESTS_SHOWN)
                  .map(
                      entry ->
                          MessageFormats.ranks(entry.getValue()) + " asked for " + entry.getKey())
                  .collect(Collectors.joining("; ")));
    }
  }
}
