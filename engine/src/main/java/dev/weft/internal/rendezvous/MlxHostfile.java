package dev.weft.internal.rendezvous;

import dev.weft.internal.json.Json;
import dev.weft.internal.json.JsonException;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the list of each rank's addresses that {@code mlx.launch} names in MLX_HOSTFILE. */
public final class MlxHostfile {
  private static final Object EMPTY = new Object();

  private MlxHostfile() {}

  /** Each rank's first address. The file is empty for a job of one. */
  public static List<RendezvousAddress.At> read(String file) {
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
      throw invalid(file, "it is not one list of lists");
    }
    List<RendezvousAddress.At> ranks = new ArrayList<>();
    for (Object row : rows) {
      ranks.add(firstAddress(row, file, ranks.size()));
    }
    return ranks;
  }

  private static RendezvousAddress.At firstAddress(@Nullable Object row, String file, int rank) {
    if (!(row instanceof List<?> addresses)) {
      throw invalid(file, "it is not one list of lists");
    }
    if (addresses.isEmpty() || !addresses.stream().allMatch(String.class::isInstance)) {
      throw invalid(file, "the entry for rank " + rank + " is not a list of addresses");
    }
    String source = "rank " + rank + " in MLX_HOSTFILE";
    return addresses.stream()
        .map(address -> RendezvousAddress.At.parse(String.valueOf(address).strip(), source))
        .toList()
        .getFirst();
  }

  private static IllegalArgumentException invalid(String file, String problem) {
    return new IllegalArgumentException(
        "MLX_HOSTFILE names "
            + Printable.of(file)
            + ", but "
            + Printable.of(problem)
            + "; it must list each rank's addresses, as [[\"host:port\"], [\"host:port\"]]");
  }
}
