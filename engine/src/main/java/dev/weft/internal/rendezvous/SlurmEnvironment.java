package dev.weft.internal.rendezvous;

import static dev.weft.internal.rendezvous.LauncherEnvironment.firstSet;
import static dev.weft.internal.rendezvous.LauncherEnvironment.text;

import dev.weft.internal.config.Variables;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the environment of a task that {@code srun} started. */
final class SlurmEnvironment {
  /** Slurm numbers its batch, extern and interactive steps from here up. */
  private static final long FIRST_SPECIAL_STEP = 0xffff_fff0L;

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
    List<String> hosts = SlurmHostList.expand(text(variables, list));
    String count =
        text(
            variables,
            firstSet(variables, "SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"));
    if (count.equals("1") || (count.isEmpty() && hosts.size() == 1)) {
      return place.at(new RendezvousAddress.OnThisHost("srun " + job + " " + attempt), attempt);
    }
    if (hosts.isEmpty()) {
      return place.acrossHosts("srun");
    }
    // Task 0 may be on any of them: the list is sorted by name, whatever the order of the tasks.
    return place.at(
        RendezvousAddress.At.derived(hosts, "srun " + job, String.valueOf(list)),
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
}
