package dev.weft.internal.rendezvous;

import dev.weft.internal.json.Json;
import dev.weft.internal.json.JsonException;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the list of each rank's addresses that {@code mlx.launch} names in MLX_HOSTFILE. */
public final class MlxHostfile {
  private static final Object EMPTY = new Object();

  private MlxHostfile() {}

  /**
   * Each rank's hosts with its first port, or null where a placeholder with port 0 stands for a
   * rank that is no neighbour. The file is empty for a job of one.
   */
  public static List<RendezvousAddress.@Nullable At> read(String file) {
    Object document;
    try {
      document = Json.readOr(Path.of(file), "its text", EMPTY);
    } catch (JsonException e) {
      throw invalid(file, "it is not JSON (" + e.getMessage() + ")");
    } catch (IOException e) {
      throw invalid(file, "it cannot be read (" + e + ")");
    }
    if (EMPTY.equals(document)) {
      return List.of();
    }
    if (!(document instanceof List<?> rows) || rows.isEmpty()) {
      throw invalid(file, "it is not a list of ranks");
    }
    List<RendezvousAddress.@Nullable At> ranks = new ArrayList<>();
    for (Object row : rows) {
      ranks.add(addresses(row, file, ranks.size()));
    }
    return ranks;
  }

  private static RendezvousAddress.@Nullable At addresses(
      @Nullable Object row, String file, int rank) {
    List<?> entries = row instanceof List<?> list ? list : Collections.singletonList(row);
    if (entries.isEmpty() || !entries.stream().allMatch(String.class::isInstance)) {
      throw invalid(file, "the entry for rank " + rank + " is not an address or a list of them");
    }
    String source = "rank " + rank + " in MLX_HOSTFILE";
    List<RendezvousAddress.At> real =
        entries.stream()
            .map(entry -> String.valueOf(entry).strip())
            .filter(entry -> !entry.endsWith(":0"))
            .map(entry -> RendezvousAddress.At.parse(entry, source))
            .toList();
    if (real.isEmpty()) {
      return null;
    }
    List<String> hosts = real.stream().map(each -> each.hosts().getFirst()).distinct().toList();
    return RendezvousAddress.At.named(hosts, real.getFirst().ports().getFirst(), source);
  }

  static IllegalArgumentException invalid(String file, String problem) {
    return new IllegalArgumentException(
        "MLX_HOSTFILE names "
            + Printable.of(file)
            + ", but "
            + Printable.of(problem)
            + "; it must list each rank's addresses, as [[\"host:port\"], [\"host:port\"]]");
  }
}
