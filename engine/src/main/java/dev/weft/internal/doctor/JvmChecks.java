package dev.weft.internal.doctor;

import dev.weft.bindings.NativeLibrary;
import dev.weft.internal.doctor.CheckResult.Status;
import dev.weft.internal.kernel.Kernels;
import java.util.ArrayList;
import java.util.List;

/** The JDK, its flags and its vectors. */
final class JvmChecks {
  private static final String VECTOR_MODULE = "jdk.incubator.vector";
  private static final String ADD_VECTORS = "--add-modules=" + VECTOR_MODULE;

  private JvmChecks() {}

  static CheckResult jdk() {
    return CheckResult.ok(
            "jdk",
            String.format(
                "%s %s on %s %s",
                System.getProperty("java.vm.name"),
                Runtime.version(),
                System.getProperty("os.name"),
                System.getProperty("os.arch")))
        .with(
            List.of(
                System.getProperty("java.home"),
                Runtime.getRuntime().availableProcessors() + " processors"));
  }

  static CheckResult flags() {
    Module engine = JvmChecks.class.getModule();
    Module bindings = NativeLibrary.class.getModule();
    String nativeAccess =
        "--enable-native-access="
            + (engine.isNamed() ? engine.getName() + "," + bindings.getName() : "ALL-UNNAMED");
    List<String> missing = new ArrayList<>();
    if (!hasVectorModule()) {
      missing.add(ADD_VECTORS);
    }
    if (!engine.isNativeAccessEnabled() || !bindings.isNativeAccessEnabled()) {
      missing.add(nativeAccess);
    }
    return missing.isEmpty()
        ? CheckResult.ok("flags", ADD_VECTORS + " " + nativeAccess)
        : CheckResult.lacking(
            "flags",
            Status.WARNING,
            "the JVM lacks flags that Weft needs for full speed",
            "start java with " + String.join(" ", missing));
  }

  static CheckResult vectors() {
    if (Kernels.vectorBits() > 0) {
      return CheckResult.ok("vectors", Kernels.describe());
    }
    return CheckResult.lacking(
        "vectors",
        Status.WARNING,
        Kernels.describe(),
        hasVectorModule()
            ? "use HotSpot with its C2 compiler, on a processor with vectors of 128 bits or more"
            : "start java with " + ADD_VECTORS);
  }

  private static boolean hasVectorModule() {
    return ModuleLayer.boot().findModule(VECTOR_MODULE).isPresent();
  }
}
