package dev.weft.internal.rendezvous;

import static dev.weft.internal.rendezvous.LauncherEnvironment.SET_COORDINATOR;
import static dev.weft.internal.rendezvous.LauncherEnvironment.firstSet;
import static dev.weft.internal.rendezvous.LauncherEnvironment.halfSet;
import static dev.weft.internal.rendezvous.LauncherEnvironment.text;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.Variables;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads the environment that {@code mlx.launch} gives a rank, with any of its back ends. */
final class MlxEnvironment {
  private MlxEnvironment() {}

  static @Nullable LauncherEnvironment detect(Variables variables) {
    String rank = firstSet(variables, "JACCL_RANK", "MLX_RANK");
    String matrix = firstSet(variables, "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES");
    String list = variables.text("MLX_HOSTFILE");
    String coordinator = firstSet(variables, "JACCL_COORDINATOR", "MLX_JACCL_COORDINATOR");
    if (rank == null) {
      // A matrix alone is wiring, which any launcher may be used with.
      if (list != null || coordinator != null) {
        throw halfSet(list != null ? "MLX_HOSTFILE" : coordinator, "JACCL_RANK or MLX_RANK");
      }
      return null;
    }
    if (matrix != null) {
      return jaccl(variables, rank, matrix, coordinator);
    }
    if (list != null) {
      return ring(variables, rank, list);
    }
    if (variables.text("MLX_WORLD_SIZE") != null) {
      return nccl(variables, rank);
    }
    throw halfSet(rank, "JACCL_IBV_DEVICES, MLX_IBV_DEVICES, MLX_WORLD_SIZE or MLX_HOSTFILE");
  }

  private static LauncherEnvironment jaccl(
      Variables variables, String rank, String matrix, @Nullable String coordinator) {
    int size = DeviceMatrix.read(Path.of(text(variables, matrix))).size();
    RendezvousAddress rendezvous =
        coordinator == null
            ? new RendezvousAddress.Unknown(
                rank
                    + " is set, but JACCL_COORDINATOR (or MLX_JACCL_COORDINATOR) is not; set it"
                    + " or WEFT_COORDINATOR to rank 0's host and a free port, as host:port")
            : RendezvousAddress.At.parse(text(variables, coordinator), coordinator);
    return LauncherEnvironment.of(variables.integer(rank, 0, 0, size - 1), size, rendezvous);
  }

  private static LauncherEnvironment ring(Variables variables, String rank, String file) {
    List<RendezvousAddress.@Nullable At> ranks = MlxHostfile.read(file);
    int size = Math.max(1, ranks.size());
    int mine = variables.integer(rank, 0, 0, size - 1);
    if (size == 1) {
      return LauncherEnvironment.of(0, 1, new RendezvousAddress.Unknown(SET_COORDINATOR));
    }
    RendezvousAddress.At own = ranks.get(mine);
    RendezvousAddress.At first = ranks.getFirst();
    // Without rank 0's address, the rank asks the one before it, which has asked the one before.
    RendezvousAddress.At asked = first != null || mine == 0 ? first : ranks.get(mine - 1);
    if (own == null || asked == null) {
      int absent = own == null ? mine : mine - 1;
      throw MlxHostfile.invalid(file, "rank " + absent + " has port 0, and this is rank " + mine);
    }
    int referralPort = ranks.contains(null) ? own.ports().getFirst() : 0;
    return new LauncherEnvironment(mine, size, asked, "", own.hosts(), referralPort);
  }

  private static LauncherEnvironment nccl(Variables variables, String rank) {
    LauncherEnvironment place =
        Objects.requireNonNull(LauncherEnvironment.place(variables, rank, "MLX_WORLD_SIZE"));
    String host = variables.text("NCCL_HOST_IP");
    int port = variables.integer("NCCL_PORT", 0, 1, 65_535);
    return host == null || port == 0
        ? place
        : place.at(RendezvousAddress.At.named(List.of(host), port, "NCCL_HOST_IP"), "");
  }
}
