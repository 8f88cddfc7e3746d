package dev.weft.internal.doctor;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.cuda.CudaException;
import dev.weft.internal.device.DriverCalls;
import dev.weft.internal.doctor.CheckResult.Status;
import java.util.ArrayList;
import java.util.List;

/** The CUDA driver and its devices. It makes no context, so it takes no memory from a busy GPU. */
final class CudaCheck {
  private static final String NAME = "cuda";

  private CudaCheck() {}

  static CheckResult run() {
    try {
      int count = DriverCalls.deviceCount();
      List<String> lines = new ArrayList<>();
      for (int ordinal = 0; ordinal < count; ordinal++) {
        lines.add(describe(ordinal));
      }
      String found = count + (count == 1 ? " GPU" : " GPUs");
      return CheckResult.ok(NAME, found + ", driver for CUDA " + DriverCalls.version()).with(lines);
    } catch (CudaException e) {
      return explain(e);
    }
  }

  private static String describe(int ordinal) {
    return "GPU "
        + ordinal
        + ": "
        + DriverCalls.name(ordinal)
        + ", "
        + Machine.size(DriverCalls.memoryBytes(ordinal))
        + (DriverCalls.sharesManagedMemory(ordinal) ? "" : ", no managed memory for the CPU");
  }

  private static CheckResult explain(CudaException error) {
    int result = error.result();
    boolean noDriver = result == CudaException.NO_DRIVER;
    boolean absent =
        noDriver
            || result == CudaDriver.CUDA_ERROR_NO_DEVICE()
            || result == CudaDriver.CUDA_ERROR_STUB_LIBRARY();
    String remedy = noDriver ? NativeLibrary.CUDA.remedy() : DriverCalls.remedy(result);
    String message = String.valueOf(error.getMessage());
    return CheckResult.lacking(
        NAME,
        absent ? Status.ABSENT : Status.WARNING,
        remedy.isEmpty() ? message : message.replace(": " + remedy, ""),
        remedy.isEmpty() ? "see what nvidia-smi and dmesg report" : remedy);
  }
}
