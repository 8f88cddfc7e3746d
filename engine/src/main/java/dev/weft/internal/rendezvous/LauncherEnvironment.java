package dev.weft.internal.rendezvous;

import dev.weft.internal.config.JobSettings;
import dev.weft.internal.config.Variables;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the environment says about this rank's place in a job.
 *
 * @param rank this rank
 * @param size the number of ranks
 * @param rendezvous where they find the coordinator
 * @param attempt the name of this try at the job, which every rank must share
 * @param ownHosts the names or addresses that the launcher gave this rank, if any
 * @param referralPort where a ring neighbour may ask this rank for the coordinator, or 0
 */
record LauncherEnvironment(
    int rank,
    int size,
    RendezvousAddress rendezvous,
    String attempt,
    List<String> ownHosts,
    int referralPort) {
  private static final int ATTEMPT_CHARS = 64;
  static final String SET_COORDINATOR =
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
        found.ownHosts,
        coordinator == null ? found.referralPort : 0);
  }

  static LauncherEnvironment of(int rank, int size, RendezvousAddress rendezvous) {
    return new LauncherEnvironment(rank, size, rendezvous, "", List.of(), 0);
  }

  /** The innermost launcher comes first: torchrun and mpirun often run inside a Slurm job. */
  private static @Nullable LauncherEnvironment fromLauncher(Variables variables) {
    LauncherEnvironment found = MlxEnvironment.detect(variables);
    if (found == null && variables.text("RANK") == null) {
      found = fromScheduler(variables);
      // A script often exports WORLD_SIZE for PyTorch's sake, and leaves the ranks to its launcher.
      if (found != null
          && variables.integer("WORLD_SIZE", found.size, 1, JobSettings.MOST_RANKS) != found.size) {
        throw halfSet("WORLD_SIZE", "RANK");
      }
    }
    return found != null ? found : torchrun(variables);
  }

  private static @Nullable LauncherEnvironment fromScheduler(Variables variables) {
    LauncherEnvironment found = openMpi(variables);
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
    // Some operators say "localhost" to rank 0, and give the other ranks its real name.
    boolean onlyLoopback =
        variables.text("LOCAL_WORLD_SIZE") == null && List.of("127.0.0.1", "::1").contains(host);
    if (onlyLoopback || place.isAllOf(variables, "LOCAL_WORLD_SIZE")) {
      return place.at(
          new RendezvousAddress.OnThisHost("torchrun " + port + " " + attempt), attempt);
    }
    // torchrun's own store holds MASTER_PORT, and another job's may hold the next port.
    // Its agents count restarts each on their own, so they name no attempt.
    return place.at(
        RendezvousAddress.At.derived(List.of(host), "torchrun " + port, "MASTER_ADDR"), "");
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
    return of(variables.integer(rankName, 0, 0, size - 1), size, none);
  }

  static IllegalArgumentException halfSet(@Nullable String set, String unset) {
    return new IllegalArgumentException(
        set + " is set, but " + unset + " is not; set both, or neither for a group of one");
  }

  LauncherEnvironment at(RendezvousAddress where, String attemptName) {
    return new LauncherEnvironment(rank, size, where, attemptName, ownHosts, referralPort);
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
