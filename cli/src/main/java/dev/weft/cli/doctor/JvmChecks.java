package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.HostFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Checks the JDK, the flags that it was started with, and whether reductions can use vectors. */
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
    List<Module> modules = HostFacts.nativeModules();
    String names =
        modules.getFirst().isNamed()
            ? modules.stream().map(Module::getName).collect(Collectors.joining(","))
            : "ALL-UNNAMED";
    String nativeAccess = "--enable-native-access=" + names;
    List<String> missing = new ArrayList<>();
    if (!hasVectorModule()) {
      missing.add(ADD_VECTORS);
    }
    if (!modules.stream().allMatch(Module::isNativeAccessEnabled)) {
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
    if (HostFacts.hasVectorKernels()) {
      return CheckResult.ok("vectors", HostFacts.describeKernels());
    }
    return CheckResult.lacking(
        "vectors",
        Status.WARNING,
        HostFacts.describeKernels(),
        hasVectorModule()
            ? "use HotSpot with its C2 compiler, on a processor with vectors of 128 bits or more"
            : "start java with " + ADD_VECTORS);
  }

  private static boolean hasVectorModule() {
    return ModuleLayer.boot().findModule(VECTOR_MODULE).isPresent();
  }
}
