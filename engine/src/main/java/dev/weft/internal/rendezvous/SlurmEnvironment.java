package dev.weft.internal.rendezvous;

import static dev.weft.internal.rendezvous.LauncherEnvironment.firstSet;
import static dev.weft.internal.rendezvous.LauncherEnvironment.text;

import dev.weft.internal.config.Variables;
import org.jspecify.annotations.Nullable;

/** Reads the environment of a task that {@code srun} started. */
final class SlurmEnvironment {
  /** Slurm numbers its batch, extern and interactive steps from here up. */
  private static final long FIRST_SPECIAL_STEP = 0xffff_fff0L;

  /** Derived ports lie below Linux's ephemeral range. */
  private static final int FIRST_PORT = 20_000;

  private static final int PORTS = 10_000;

  private SlurmEnvironment() {}

  static @Nullable LauncherEnvironment detect(Variables variables) {
    String step = text(variables, firstSet(variables, "SLURM_STEP_ID", "SLURM_STEPID"));
    if (variables.text("SLURM_PROCID") == null || isShell(variables, step)) {
      return null;
    }
    String tasks = firstSet(variables, "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS");
    LauncherEnvironment place =
        LauncherEnvironment.place(
            variables, "SLURM_PROCID", tasks == null ? "SLURM_NTASKS" : tasks);
    if (place == null) {
      return null;
    }
    String job = text(variables, firstSet(variables, "SLURM_JOB_ID", "SLURM_JOBID")) + "." + step;
    String attempt = text(variables, "SLURM_RESTART_COUNT");
    String list =
        firstSet(variables, "SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST");
    String nodes = text(variables, list);
    String count =
        text(
            variables,
            firstSet(variables, "SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"));
    if (count.equals("1") || (count.isEmpty() && list != null && firstHost(nodes).equals(nodes))) {
      return place.at(new RendezvousAddress.OnThisHost("srun " + job + " " + attempt), attempt);
    }
    // Only the step's own list says where task 0 runs.
    if (!"SLURM_STEP_NODELIST".equals(list)) {
      return place.acrossHosts("srun");
    }
    int port = FIRST_PORT + Math.floorMod(job.hashCode(), PORTS);
    return place.at(
        new RendezvousAddress.At(firstHost(nodes), port, "SLURM_STEP_NODELIST"),
        job + "." + attempt);
  }

  /** A batch script or an allocation's shell has a task's variables, but is no task of a step. */
  private static boolean isShell(Variables variables, String step) {
    if (step.isEmpty()) {
      return text(variables, "ENVIRONMENT").equals("BATCH");
    }
    try {
      long number = Long.parseLong(step);
      return number < 0 || number >= FIRST_SPECIAL_STEP;
    } catch (NumberFormatException e) {
      return true;
    }
  }

  /** The first name in a list such as {@code rack[1-2]-gpu[07,09-12],login}. */
  static String firstHost(String list) {
    StringBuilder host = new StringBuilder();
    boolean inRange = false;
    boolean skipping = false;
    for (int i = 0; i < list.length(); i++) {
      char next = list.charAt(i);
      if (next == '[' || next == ']') {
        inRange = next == '[';
        skipping = false;
      } else if (inRange && (next == ',' || next == '-')) {
        skipping = true;
      } else if (next == ',') {
        break;
      } else if (!skipping) {
        host.append(next);
      }
    }
    return host.toString();
  }
}
