package dev.weft.internal.rendezvous;

import dev.weft.internal.config.Variables;
import dev.weft.internal.text.Printable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tells a command that is about to start a job whether its environment describes another one. */
public final class OuterJob {
  /** Rank and size, in the order in which {@link LauncherEnvironment} believes them. */
  private static final List<List<String>> PLACES =
      List.of(
          List.of("RANK", "WORLD_SIZE"),
          List.of("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
          List.of("PMI_RANK", "PMI_SIZE"));

  private OuterJob() {}

  /**
   * The setting, as {@code NAME=value}, that a new job of this many ranks on this host would
   * contradict, or null if there is none. The only rank of a job may start another.
   */
  public static @Nullable String conflict(Variables variables, int ranks) {
    return firstConflict(variables, ranks, 1, true);
  }

  /**
   * The same for a job across hosts, which may be told where to meet. An outer launcher may have
   * started the job's commands, but no more tasks than those.
   *
   * @param commands how many commands start the job's ranks between them
   */
  public static @Nullable String conflictAcrossHosts(Variables variables, int ranks, int commands) {
    return firstConflict(variables, ranks, commands, false);
  }

  /** The value of WEFT_COORDINATOR, whose form has been checked, or null if it is not set. */
  public static @Nullable String coordinator(Variables variables) {
    String text = variables.text("WEFT_COORDINATOR");
    if (text != null) {
      var unused = RendezvousAddress.At.parse(text, "WEFT_COORDINATOR");
    }
    return text;
  }

  private static @Nullable String firstConflict(
      Variables variables, int ranks, int commands, boolean ownCoordinator) {
    String rank = variables.text("WEFT_RANK");
    String size = variables.text("WEFT_WORLD_SIZE");
    if (rank != null) {
      return "0".equals(rank) && "1".equals(size)
          ? null
          : setting(variables, size == null || size.equals("1") ? "WEFT_RANK" : "WEFT_WORLD_SIZE");
    }
    if (size != null && !size.equals(Integer.toString(ranks))) {
      return setting(variables, "WEFT_WORLD_SIZE");
    }
    return setting(
        variables,
        ownCoordinator && variables.text("WEFT_COORDINATOR") != null
            ? "WEFT_COORDINATOR"
            : ofLauncher(variables, ranks, commands));
  }

  /** The variable that makes this process one of more tasks than the job has commands. */
  private static @Nullable String ofLauncher(Variables variables, int ranks, int commands) {
    String mlx = LauncherEnvironment.firstSet(variables, "JACCL_RANK", "MLX_RANK");
    if (mlx != null) {
      LauncherEnvironment launch = LauncherEnvironment.detect(variables);
      return launch != null && launch.size() > commands ? mlx : null;
    }
    String coordinator =
        LauncherEnvironment.firstSet(
            variables, "JACCL_COORDINATOR", "MLX_JACCL_COORDINATOR", "MLX_HOSTFILE");
    if (coordinator != null) {
      return coordinator;
    }
    for (List<String> place : PLACES) {
      String size = variables.text(place.getLast());
      if (size != null && variables.text(place.getFirst()) != null) {
        return isAtMost(size, commands) ? null : place.getLast();
      }
      // Some schedulers give each host the job's size, and leave the ranks to its launcher.
      if (size != null && !isAtMost(size, commands) && !size.equals(Integer.toString(ranks))) {
        return place.getLast();
      }
    }
    LauncherEnvironment step = SlurmEnvironment.detect(variables);
    return step != null && step.size() > commands
        ? LauncherEnvironment.firstSet(
            variables, "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS")
        : null;
  }

  private static boolean isAtMost(String size, int most) {
    return size.matches("[1-9]\\d{0,8}") && Integer.parseInt(size) <= most;
  }

  private static @Nullable String setting(Variables variables, @Nullable String name) {
    return name == null
        ? null
        : name + "=" + Printable.of(LauncherEnvironment.text(variables, name));
  }
}
