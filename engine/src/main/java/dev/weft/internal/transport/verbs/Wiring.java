package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.transport.PeerTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Says which devices lead from one known member to another. With a device matrix, the members have
 * direct cables. Without one they share a switch, on which the k-th device of one member reaches
 * the k-th device of every other.
 */
public final class Wiring {
  private final @Nullable DeviceMatrix matrix;
  private final int switchedCables;
  private final PeerTable<List<String>> switchedDevices = new PeerTable<>();

  /**
   * Starts with no members. On a switch, each will use its first {@code switchedCables} devices.
   */
  public Wiring(@Nullable DeviceMatrix matrix, int switchedCables) {
    this.matrix = matrix;
    this.switchedCables = switchedCables;
  }

  public void add(int rank, Capabilities member) {
    switchedDevices.put(rank, member.devices().subList(0, switchedCables));
  }

  /** The devices on {@code rank} that lead to {@code peer}, one for each cable. */
  public List<String> devices(int rank, int peer) {
    List<String> switched = switchedDevices.get(rank);
    if (rank == peer || switched == null || switchedDevices.get(peer) == null) {
      return List.of();
    }
    return matrix == null ? switched : matrix.devices(rank, peer);
  }

  /** The device matrix, or null on a switch. */
  public @Nullable DeviceMatrix matrix() {
    return matrix;
  }
}
