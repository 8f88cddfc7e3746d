package dev.weft.internal.config;

import dev.weft.internal.json.Json;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the three shapes of a device matrix file: rows, a list of hosts, or a whole hostfile. */
final class DeviceMatrixReader {
  private final String source;

  private DeviceMatrixReader(String source) {
    this.source = source;
  }

  static List<List<List<String>>> read(Path file, String source) {
    try {
      return new DeviceMatrixReader(source).rows(Json.readOr(file, source, Map.of()));
    } catch (NoSuchFileException e) {
      throw new IllegalArgumentException(
          source + " does not exist; every host needs its own copy of the file", e);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          source + " cannot be read: " + Printable.of(e.toString()), e);
    }
  }

  private List<List<List<String>>> rows(@Nullable Object document) {
    Object list = document instanceof Map<?, ?> hostfile ? hostfile.get("hosts") : document;
    if (!(list instanceof List<?> entries)) {
      throw wrong("it must be a list of rows, or a hostfile with a list of \"hosts\"");
    }
    List<List<List<String>>> rows = new ArrayList<>();
    for (Object entry : entries) {
      int rank = rows.size();
      if (entry instanceof List<?> cells) {
        rows.add(row(rank, cells));
      } else if (!(entry instanceof Map<?, ?> host)) {
        throw wrong("row " + rank + " is " + entry + "; it must be a list of cells");
      } else if (host.get("rdma") instanceof List<?> cells) {
        rows.add(row(rank, cells));
      } else {
        throw wrong("host " + rank + " has no \"rdma\" list; give it its row of the matrix");
      }
    }
    return rows;
  }

  private List<List<String>> row(int rank, List<?> cells) {
    List<List<String>> row = new ArrayList<>();
    for (Object cell : cells) {
      int peer = row.size();
      List<?> names =
          switch (cell) {
            case null -> List.of();
            case List<?> several -> several;
            default -> List.of(cell);
          };
      row.add(names.stream().map(name -> name(name, rank, peer)).toList());
    }
    return List.copyOf(row);
  }

  private String name(@Nullable Object value, int rank, int peer) {
    if (value instanceof String name && !name.isBlank()) {
      return name.strip();
    }
    throw wrong(
        DeviceMatrix.cell(rank, peer)
            + " holds "
            + (value instanceof String ? "an empty name" : Json.compact(value))
            + "; write null, a device's name in quotes, or a list of names");
  }

  private IllegalArgumentException wrong(String reason) {
    return new IllegalArgumentException(source + " is wrong: " + Printable.of(reason));
  }
}
