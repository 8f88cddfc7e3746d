package dev.weft.internal.kernel;

import java.lang.System.Logger.Level;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Whether this JVM can run vector kernels. Loading this class logs one warning if it cannot. */
final class VectorSupport {
  private static final String MODULE = "jdk.incubator.vector";

  /** Why the kernels are scalar and what to do about it; null if they are not. */
  static final @Nullable String OBSTACLE = findObstacle();

  static {
    if (OBSTACLE != null) {
      System.getLogger("dev.weft.kernel")
          .log(Level.WARNING, "Weft reduces with slower, scalar kernels: " + OBSTACLE);
    }
  }

  private VectorSupport() {}

  /**
   * False under {@code -Xint} and {@code -XX:TieredStopAtLevel=1}, where vectors never get fast.
   */
  static boolean hasOptimizingCompiler() {
    String mode = System.getProperty("java.vm.info", "");
    return !mode.contains("emulated-client") && !mode.contains("interpreted mode");
  }

  private static @Nullable String findObstacle() {
    Optional<Module> vectors = ModuleLayer.boot().findModule(MODULE);
    if (vectors.isEmpty()) {
      return "start Java with --add-modules=" + MODULE + " for vector kernels";
    }
    VectorSupport.class.getModule().addReads(vectors.get());
    return null;
  }
}
