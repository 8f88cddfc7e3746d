package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.VerbsSettings;
import java.util.List;

/** Which devices lead from each rank to each other. The same on every rank. */
sealed interface Wiring {
  /** The devices on {@code rank} that lead to {@code peer}, one for each cable. */
  List<String> devices(int rank, int peer);

  /** Whether start-up tests the cables between two connected ranks. Symmetric. */
  boolean probes(int rank, int peer);

  /** Says where a cable is named, and what to check if it carries nothing. */
  String explainDeadCable(int rank, int peer, int cable, boolean othersDeadToo);

  /** Cables between pairs of ranks. */
  record Cabled(DeviceMatrix matrix) implements Wiring {
    @Override
    public List<String> devices(int rank, int peer) {
      return matrix.devices(rank, peer);
    }

    @Override
    public boolean probes(int rank, int peer) {
      return true;
    }

    @Override
    public String explainDeadCable(int rank, int peer, int cable, boolean othersDeadToo) {
      return "position "
          + cable
          + " of "
          + DeviceMatrix.cell(rank, peer)
          + " and of "
          + DeviceMatrix.cell(peer, rank)
          + " in "
          + matrix.source()
          + " must be the two ends of one cable; "
          + (othersDeadToo
              ? "the cables are probably crossed, so reorder the names or the plugs"
              : "check that it is plugged in, and not crossed with another");
    }
  }

  /**
   * A switch between all ranks.
   *
   * @param devicesByRank equally many for each rank; the k-th of one reaches the k-th of another
   */
  record Switched(List<List<String>> devicesByRank) implements Wiring {
    @Override
    public List<String> devices(int rank, int peer) {
      return rank == peer ? List.of() : devicesByRank.get(rank);
    }

    /** Neighbours only: that tests every port without a queue pair for every pair. */
    @Override
    public boolean probes(int rank, int peer) {
      int apart = Math.abs(rank - peer);
      return apart == 1 || apart == devicesByRank.size() - 1;
    }

    @Override
    public String explainDeadCable(int rank, int peer, int cable, boolean othersDeadToo) {
      return "name devices of one fabric in "
          + VerbsSettings.DEVICE
          + ", in the same order on every rank, or describe direct cables in "
          + VerbsSettings.MATRIX.getFirst();
    }
  }
}
