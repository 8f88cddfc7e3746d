package dev.weft.jmh.compare;

import static dev.weft.jmh.compare.Task.KIB;
import static dev.weft.jmh.compare.Task.MIB;

import dev.weft.cuda.CudaDevice;
import dev.weft.internal.config.Settings;
import dev.weft.internal.device.NcclLibrary;
import java.util.List;
import java.util.Map;

/** Weft on device memory beside NCCL called directly, with a rank for each GPU of this host. */
final class GpuCase {
  static final String NAME = "nccl";

  private static final String TITLE = "all-reduce, device memory";
  private static final List<Long> SIZES = List.of(8L, 64 * KIB, MIB, 16 * MIB, 256 * MIB);

  private record Skipped(String name, String title, String reason) implements Case {
    @Override
    public Map<Setup, List<Task>> work() {
      return Map.of();
    }

    @Override
    public List<String> table(Samples samples) {
      return List.of("  skipped: " + reason);
    }

    @Override
    public List<Target> targets(Samples samples) {
      return List.of();
    }
  }

  private GpuCase() {}

  /** Starts the CUDA driver, so it is called only if the case was asked for. */
  static Case onThisHost(List<Long> chosenSizes) {
    int gpus = CudaDevice.count();
    if (gpus < 2) {
      return new Skipped(NAME, TITLE, "it needs 2 GPUs, and this host has " + gpus);
    }
    String problem = library().problem().orElse(null);
    if (problem != null) {
      return new Skipped(NAME, TITLE, problem);
    }
    if (worker().isEmpty()) {
      return new Skipped(NAME, TITLE, "it needs a C compiler, and scripts/fetch-headers");
    }
    return new Comparison(
        NAME,
        TITLE + ", " + gpus + " GPUs",
        new Setup(Library.WEFT, gpus, false, false, Setup.Mode.GPU),
        List.of(new Setup(Library.NCCL, gpus, false, false, Setup.Mode.GPU)),
        Task.ALL_REDUCE,
        chosenSizes.isEmpty() ? SIZES : chosenSizes,
        (_, _) -> List.of());
  }

  /** The program that scripts/compare has compiled, or an empty string. */
  static String worker() {
    return System.getProperty("compare.nccl-worker", "");
  }

  static NcclLibrary library() {
    return NcclLibrary.load(new Settings(System.getenv()).nccl().library());
  }
}
