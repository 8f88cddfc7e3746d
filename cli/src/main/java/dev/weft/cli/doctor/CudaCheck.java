package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.cuda.CudaException;
import dev.weft.internal.probe.CudaFacts;
import java.util.ArrayList;
import java.util.List;

/** Checks the CUDA driver, and lists its devices. */
final class CudaCheck {
  private static final String NAME = "cuda";

  private CudaCheck() {}

  static CheckResult run() {
    try {
      CudaFacts cuda = CudaFacts.query();
      int count = cuda.gpus().size();
      List<String> lines = new ArrayList<>();
      for (int ordinal = 0; ordinal < count; ordinal++) {
        lines.add("GPU " + ordinal + ": " + describe(cuda.gpus().get(ordinal)));
      }
      String found = count + (count == 1 ? " GPU" : " GPUs");
      return CheckResult.ok(NAME, found + ", driver for CUDA " + cuda.version()).with(lines);
    } catch (CudaException e) {
      return explain(e);
    }
  }

  private static String describe(CudaFacts.GpuFacts gpu) {
    return gpu.name()
        + ", "
        + Machine.size(gpu.memoryBytes())
        + (gpu.sharesManagedMemory() ? "" : ", no managed memory for the CPU");
  }

  private static CheckResult explain(CudaException error) {
    String remedy = CudaFacts.remedy(error);
    String message = String.valueOf(error.getMessage());
    return CheckResult.lacking(
        NAME,
        CudaFacts.meansAbsent(error) ? Status.ABSENT : Status.WARNING,
        remedy.isEmpty() ? message : message.replace(": " + remedy, ""),
        remedy.isEmpty() ? "see what nvidia-smi and dmesg report" : remedy);
  }
}
