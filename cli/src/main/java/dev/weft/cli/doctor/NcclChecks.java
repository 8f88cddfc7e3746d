package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.config.NcclSettings.Use;
import dev.weft.internal.probe.GpuPath;
import dev.weft.internal.probe.JobProbe;
import dev.weft.internal.probe.NcclFacts;
import java.util.List;

/** Checks NCCL's library, and says whether a job's calls on device memory would use it. */
final class NcclChecks {
  private static final String LIBRARY = "nccl";
  private static final String PATH = "gpu_path";

  private NcclChecks() {}

  static CheckResult library(Machine machine) {
    NcclSettings settings;
    try {
      settings = machine.settings().nccl();
    } catch (IllegalArgumentException e) {
      return CheckResult.lacking(
          LIBRARY, Status.FAILED, String.valueOf(e.getMessage()), "correct it, or unset it");
    }
    NcclFacts nccl = NcclFacts.query(settings);
    if (nccl.problem().isEmpty()) {
      return CheckResult.ok(LIBRARY, nccl.library().orElseThrow());
    }
    Status status =
        switch (settings.use()) {
          case ALWAYS -> Status.FAILED;
          case NEVER -> Status.ABSENT;
          case AUTO ->
              nccl.library().isEmpty() && settings.library() == null
                  ? Status.ABSENT
                  : Status.WARNING;
        };
    return CheckResult.lacking(
        LIBRARY, status, nccl.library().orElse("no libnccl loads"), nccl.problem().get());
  }

  /** Every rank calls this, and gets the same result. */
  static CheckResult path(Machine machine, JobProbe job) {
    NcclSettings settings = machine.settings().nccl();
    List<List<String>> uses = job.allGather(List.of(settings.use().name()));
    return path(
        job.gpuPath(settings), uses.stream().map(use -> Use.valueOf(use.getFirst())).toList());
  }

  /** The uses are the settings of all ranks. */
  static CheckResult path(GpuPath path, List<Use> uses) {
    if (!path.anyGpu()) {
      return CheckResult.lacking(
          PATH, Status.ABSENT, "without a GPU, every call is on host memory", "see the check cuda");
    }
    if (path.whyStaged().isEmpty()) {
      return CheckResult.ok(PATH, "calls on device memory would run through NCCL")
          .with(List.of("Each rank has a GPU of its own, and all have the same NCCL."));
    }
    String why = path.whyStaged().get();
    if (uses.contains(Use.ALWAYS)) {
      return CheckResult.lacking(
          PATH,
          Status.FAILED,
          "calls on device memory would fail, because WEFT_NCCL is 1 and " + why,
          "remove that cause, or let such calls be staged with WEFT_NCCL=auto");
    }
    String summary = "calls on device memory would be staged through the host, because " + why;
    return uses.contains(Use.NEVER)
        ? CheckResult.ok(PATH, summary)
        : CheckResult.lacking(
            PATH, Status.WARNING, summary, "remove that cause, or choose this with WEFT_NCCL=0");
  }
}
