package dev.weft.internal.config;

import dev.weft.internal.text.Printable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32;

/**
 * The RDMA wiring of a job. Cell {@code [i][j]} names the devices on rank i that lead to rank j,
 * one for each cable, in the same order as cell {@code [j][i]}. It is a full mesh or contains the
 * ring.
 */
public final class DeviceMatrix {
  public static final int MOST_CABLES = 4;

  private final String source;
  private final List<List<List<String>>> rows;

  private DeviceMatrix(String source, List<List<List<String>>> rows) {
    this.source = source;
    this.rows = rows;
  }

  /**
   * Reads JACCL's matrix, or MLX's hostfile with an {@code rdma} row for each host.
   *
   * @throws IllegalArgumentException naming the file and the cell at fault
   */
  public static DeviceMatrix read(Path file) {
    String source = "the device matrix " + Printable.of(file.toString());
    return of(source, DeviceMatrixReader.read(file, source));
  }

  /** Checks rows of cells; {@code source} says in messages where they came from. */
  public static DeviceMatrix of(String source, List<List<List<String>>> rows) {
    DeviceMatrix matrix = new DeviceMatrix(source, List.copyOf(rows));
    matrix.checkSquare();
    matrix.checkCells();
    matrix.checkRing();
    return matrix;
  }

  /**
   * The cables among the given rows, which become the ranks from 0 on. They need not form a ring.
   */
  public DeviceMatrix select(List<Integer> chosen) {
    if (Set.copyOf(chosen).size() < chosen.size() || Collections.max(chosen) >= size()) {
      throw new IllegalArgumentException(
          source
              + " has no free row for a newcomer; start it with the WEFT_RANK of the rank that it replaces");
    }
    return new DeviceMatrix(
        source,
        chosen.stream().map(row -> chosen.stream().map(rows.get(row)::get).toList()).toList());
  }

  /** A cell's name in messages. */
  public static String cell(int rank, int peer) {
    return "cell [" + rank + "][" + peer + "]";
  }

  /** The number of ranks. */
  public int size() {
    return rows.size();
  }

  /** A short text that tells matrices with different cells apart. */
  public String digest() {
    CRC32 checksum = new CRC32();
    checksum.update(rows.toString().getBytes(StandardCharsets.UTF_8));
    return Long.toHexString(checksum.getValue());
  }

  public String source() {
    return source;
  }

  /** The devices on {@code rank} that lead to {@code peer}; empty if there is no cable. */
  public List<String> devices(int rank, int peer) {
    return rows.get(rank).get(peer);
  }

  private void checkSquare() {
    if (rows.isEmpty()) {
      throw wrong("it has no rows; give one row for each rank");
    }
    for (int rank = 0; rank < size(); rank++) {
      int cells = rows.get(rank).size();
      if (cells != size()) {
        throw wrong(
            "it is not square: there are %d rows but row %d has %d cells, so %s is %s; give each row one cell for each rank, with null where there is no cable"
                .formatted(
                    size(),
                    rank,
                    cells,
                    cell(rank, Math.min(cells, size())),
                    cells < size() ? "missing" : "one too many"));
      }
    }
  }

  private void checkCells() {
    for (int rank = 0; rank < size(); rank++) {
      if (!devices(rank, rank).isEmpty()) {
        throw wrong(
            cell(rank, rank)
                + " names "
                + devices(rank, rank)
                + ", but a rank has no cable to itself; write null on the diagonal");
      }
      for (int peer = 0; peer < size(); peer++) {
        int cables = devices(rank, peer).size();
        if (cables > MOST_CABLES) {
          throw wrong(
              cell(rank, peer) + " names " + cables + " devices; list at most " + MOST_CABLES);
        }
        if (cables != devices(peer, rank).size()) {
          throw wrong(
              "it is asymmetric: %s names %s but %s names %s; both ends must list the same cables, in the same order"
                  .formatted(
                      cell(rank, peer),
                      describe(devices(rank, peer)),
                      cell(peer, rank),
                      describe(devices(peer, rank))));
        }
      }
    }
  }

  private void checkRing() {
    for (int rank = 0; size() > 1 && rank < size(); rank++) {
      int next = (rank + 1) % size();
      if (devices(rank, next).isEmpty()) {
        throw wrong(
            cell(rank, next)
                + " is empty, so the ranks form neither a full mesh nor a ring; each rank needs a"
                + " cable to the next, so order the ranks as they are cabled");
      }
    }
  }

  private static String describe(List<String> devices) {
    return devices.isEmpty() ? "no device" : devices.toString();
  }

  private IllegalArgumentException wrong(String reason) {
    return new IllegalArgumentException(Printable.of(source + " is wrong: " + reason));
  }
}
