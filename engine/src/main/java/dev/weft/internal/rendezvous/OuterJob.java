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
        variables.text("WEFT_COORDINATOR") != null
            ? "WEFT_COORDINATOR"
            : ofLauncher(variables, ranks));
  }

  /** The variable that makes this process one of several that a launcher started. */
  private static @Nullable String ofLauncher(Variables variables, int ranks) {
    String mlx = LauncherEnvironment.firstSet(variables, "JACCL_RANK", "MLX_RANK");
    if (mlx != null) {
      LauncherEnvironment launch = LauncherEnvironment.detect(variables);
      return launch != null && launch.size() > 1 ? mlx : null;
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
        return size.equals("1") ? null : place.getLast();
      }
      // Some schedulers give each host the job's size, and leave the ranks to its launcher.
      if (size != null && !size.equals("1") && !size.equals(Integer.toString(ranks))) {
        return place.getLast();
      }
    }
    LauncherEnvironment step = SlurmEnvironment.detect(variables);
    return step != null && step.size() > 1
        ? LauncherEnvironment.firstSet(
            variables, "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS")
        : null;
  }

  private static @Nullable String setting(Variables variables, @Nullable String name) {
    return name == null
        ? null
        : name + "=" + Printable.of(LauncherEnvironment.text(variables, name));
  }
}
