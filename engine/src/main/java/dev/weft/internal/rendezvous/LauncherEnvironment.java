package dev.weft.internal.rendezvous;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.JobSettings;
import dev.weft.internal.config.Variables;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the environment says about this rank's place in a job.
 *
 * @param rank this rank
 * @param size the number of ranks
 * @param rendezvous where they find the coordinator
 * @param attempt the name of this try at the job, which every rank must share
 * @param ownHost the address that the launcher gave this rank, if any
 */
record LauncherEnvironment(
    int rank, int size, RendezvousAddress rendezvous, String attempt, @Nullable String ownHost) {
  private static final int ATTEMPT_CHARS = 64;
  private static final String SET_COORDINATOR =
      "set WEFT_COORDINATOR on every rank to rank 0's host and a free port, as host:port";

  /** Null if nothing launched this process as a rank. */
  static @Nullable LauncherEnvironment detect(Variables variables) {
    LauncherEnvironment found = explicit(variables);
    if (found == null) {
      found = fromLauncher(variables);
    }
    if (found == null) {
      return null;
    }
    String coordinator = variables.text("WEFT_COORDINATOR");
    String attempt = variables.text("WEFT_ATTEMPT");
    if (attempt != null && attempt.length() > ATTEMPT_CHARS) {
      throw variables.invalid("WEFT_ATTEMPT", "at most " + ATTEMPT_CHARS + " characters");
    }
    return new LauncherEnvironment(
        found.rank,
        found.size,
        coordinator == null
            ? found.rendezvous
            : RendezvousAddress.At.parse(coordinator, "WEFT_COORDINATOR"),
        attempt == null ? found.attempt : attempt,
        found.ownHost);
  }

  /** The innermost launcher comes first: torchrun and mpirun often run inside a Slurm job. */
  private static @Nullable LauncherEnvironment fromLauncher(Variables variables) {
    LauncherEnvironment found = mlx(variables);
    found = found != null ? found : torchrun(variables);
    found = found != null ? found : openMpi(variables);
    found = found != null ? found : pmi(variables);
    return found != null ? found : SlurmEnvironment.detect(variables);
  }

  private static @Nullable LauncherEnvironment explicit(Variables variables) {
    LauncherEnvironment place = place(variables, "WEFT_RANK", "WEFT_WORLD_SIZE");
    if (place == null || place.size == 1 || variables.text("WEFT_COORDINATOR") != null) {
      return place;
    }
    try {
      LauncherEnvironment launcher = fromLauncher(variables);
      if (launcher != null && launcher.size == place.size) {
        // Only a port file is still right if the ranks have been renumbered.
        boolean fits =
            launcher.rank == place.rank
                || launcher.rendezvous instanceof RendezvousAddress.OnThisHost;
        return fits ? place.at(launcher.rendezvous, launcher.attempt) : place;
      }
      return place;
    } catch (IllegalArgumentException e) {
      // The explicit settings win, so a launcher's leftovers are no error.
      return place;
    }
  }

  private static @Nullable LauncherEnvironment mlx(Variables variables) {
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
      int size = DeviceMatrix.read(Path.of(text(variables, matrix))).size();
      RendezvousAddress rendezvousAddress =
          coordinator == null
              ? new RendezvousAddress.Unknown(
                  rank
                      + " is set, but JACCL_COORDINATOR (or MLX_JACCL_COORDINATOR) is not; set it"
                      + " or WEFT_COORDINATOR to rank 0's host and a free port, as host:port")
              : RendezvousAddress.At.parse(text(variables, coordinator), coordinator);
      return new LauncherEnvironment(
          variables.integer(rank, 0, 0, size - 1), size, rendezvousAddress, "", null);
    }
    if (list == null) {
      throw halfSet(rank, "JACCL_IBV_DEVICES, MLX_IBV_DEVICES or MLX_HOSTFILE");
    }
    List<RendezvousAddress.At> addresses = MlxHostfile.read(list);
    int size = Math.max(1, addresses.size());
    int mine = variables.integer(rank, 0, 0, size - 1);
    return size == 1
        ? new LauncherEnvironment(0, 1, new RendezvousAddress.Unknown(SET_COORDINATOR), "", null)
        : new LauncherEnvironment(mine, size, addresses.getFirst(), "", addresses.get(mine).host());
  }

  private static @Nullable LauncherEnvironment torchrun(Variables variables) {
    LauncherEnvironment place = place(variables, "RANK", "WORLD_SIZE");
    if (place == null) {
      return null;
    }
    String attempt = text(variables, "TORCHELASTIC_RESTART_COUNT");
    String host = variables.text("MASTER_ADDR");
    int port = variables.integer("MASTER_PORT", 0, 1, 65_535);
    if (host == null || port == 0) {
      String missing = host == null ? "MASTER_ADDR" : "MASTER_PORT";
      String problem = "RANK is set, but " + missing + " is not; set it, or " + SET_COORDINATOR;
      return place.at(new RendezvousAddress.Unknown(problem), attempt);
    }
    if (place.isAllOf(variables, "LOCAL_WORLD_SIZE")
        || List.of("localhost", "127.0.0.1", "::1").contains(host)) {
      return place.at(
          new RendezvousAddress.OnThisHost("torchrun " + port + " " + attempt), attempt);
    }
    // torchrun's own store holds MASTER_PORT. Its agents count restarts each on their own.
    return place.at(
        new RendezvousAddress.At(host, port == 65_535 ? port - 1 : port + 1, "MASTER_ADDR"), "");
  }

  private static @Nullable LauncherEnvironment openMpi(Variables variables) {
    LauncherEnvironment place = place(variables, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
    if (place == null || !place.isAllOf(variables, "OMPI_COMM_WORLD_LOCAL_SIZE")) {
      return place == null ? null : place.acrossHosts("mpirun");
    }
    String job = text(variables, "PMIX_NAMESPACE") + text(variables, "OMPI_MCA_ess_base_jobid");
    String server = text(variables, "PMIX_SERVER_URI2");
    return place.at(
        new RendezvousAddress.OnThisHost("mpirun " + (job.isEmpty() ? parent() : job + server)),
        "");
  }

  private static @Nullable LauncherEnvironment pmi(Variables variables) {
    LauncherEnvironment place = place(variables, "PMI_RANK", "PMI_SIZE");
    if (place == null) {
      return null;
    }
    if (place.isAllOf(variables, "MPI_LOCALNRANKS")) {
      return place.at(new RendezvousAddress.OnThisHost("mpiexec " + hydraProxy()), "");
    }
    LauncherEnvironment step =
        variables.text("MPI_LOCALNRANKS") == null ? SlurmEnvironment.detect(variables) : null;
    return step != null && step.size == place.size ? step : place.acrossHosts("mpiexec");
  }

  /** Hydra names no job, but its ranks descend from one proxy, perhaps through wrapper scripts. */
  private static long hydraProxy() {
    ProcessHandle ancestor = ProcessHandle.current().parent().orElse(null);
    while (ancestor != null) {
      if (ancestor.info().command().orElse("").contains("pmi_proxy")) {
        return ancestor.pid();
      }
      ancestor = ancestor.parent().orElse(null);
    }
    return parent();
  }

  private static long parent() {
    return ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(0L);
  }

  /** The rank and size from a pair of variables, or null if neither is set. */
  static @Nullable LauncherEnvironment place(
      Variables variables, String rankName, String sizeName) {
    boolean hasRank = variables.text(rankName) != null;
    boolean hasSize = variables.text(sizeName) != null;
    if (hasRank != hasSize) {
      throw hasRank ? halfSet(rankName, sizeName) : halfSet(sizeName, rankName);
    }
    if (!hasRank) {
      // An empty value is what a script leaves when its own variable was missing.
      if (rankName.startsWith("WEFT_") && variables.isPresent(rankName)) {
        throw variables.invalid(rankName, "this process's rank, or unset it");
      }
      return null;
    }
    int size = variables.integer(sizeName, 1, 1, JobSettings.MOST_RANKS);
    RendezvousAddress none =
        new RendezvousAddress.Unknown(
            sizeName + " is " + size + ", but WEFT_COORDINATOR is not set; " + SET_COORDINATOR);
    return new LauncherEnvironment(
        variables.integer(rankName, 0, 0, size - 1), size, none, "", null);
  }

  static IllegalArgumentException halfSet(@Nullable String set, String unset) {
    return new IllegalArgumentException(
        set + " is set, but " + unset + " is not; set both, or neither for a group of one");
  }

  LauncherEnvironment at(RendezvousAddress where, String attemptName) {
    return new LauncherEnvironment(rank, size, where, attemptName, ownHost);
  }

  LauncherEnvironment acrossHosts(String launcher) {
    String problem = launcher + " gives no coordinator for ranks that may be on several hosts; ";
    return at(new RendezvousAddress.Unknown(problem + SET_COORDINATOR), attempt);
  }

  private boolean isAllOf(Variables variables, String localSize) {
    return variables.integer(localSize, 0, 1, JobSettings.MOST_RANKS) == size;
  }

  static @Nullable String firstSet(Variables variables, String... names) {
    for (String name : names) {
      if (variables.text(name) != null) {
        return name;
      }
    }
    return null;
  }

  static String text(Variables variables, @Nullable String name) {
    String text = name == null ? null : variables.text(name);
    return text == null ? "" : text;
  }
}
