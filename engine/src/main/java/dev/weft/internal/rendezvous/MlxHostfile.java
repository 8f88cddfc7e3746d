package dev.weft.internal.rendezvous;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Reads the list of each rank's addresses that {@code mlx.launch} names in MLX_HOSTFILE. */
public final class MlxHostfile {
  private MlxHostfile() {}

  /** Each rank's first address. The file is empty for a job of one. */
  public static List<RendezvousAddress.At> read(String file) {
    try (InputStream bytes = Files.newInputStream(Path.of(file));
        JsonParser json = new JsonFactory().createParser(bytes)) {
      List<RendezvousAddress.At> ranks = new ArrayList<>();
      if (json.nextToken() == null) {
        return ranks;
      }
      boolean isList = json.currentToken() == JsonToken.START_ARRAY;
      while (isList && json.nextToken() == JsonToken.START_ARRAY) {
        ranks.add(row(json, file, ranks.size()));
      }
      if (ranks.isEmpty()
          || json.currentToken() != JsonToken.END_ARRAY
          || json.nextToken() != null) {
        throw invalid(file, "it is not one list of lists");
      }
      return ranks;
    } catch (JsonProcessingException e) {
      throw invalid(file, "it is not JSON (" + e.getOriginalMessage() + ")");
    } catch (IOException e) {
      throw invalid(file, "it cannot be read (" + e + ")");
    }
  }

  private static RendezvousAddress.At row(JsonParser json, String file, int rank)
      throws IOException {
    List<RendezvousAddress.At> addresses = new ArrayList<>();
    while (json.nextToken() == JsonToken.VALUE_STRING) {
      addresses.add(
          RendezvousAddress.At.parse(json.getText().strip(), "rank " + rank + " in MLX_HOSTFILE"));
    }
    if (addresses.isEmpty() || json.currentToken() != JsonToken.END_ARRAY) {
      throw invalid(file, "the entry for rank " + rank + " is not a list of addresses");
    }
    return addresses.getFirst();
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
