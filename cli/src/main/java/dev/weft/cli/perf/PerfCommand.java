package dev.weft.cli.perf;

import dev.weft.cli.console.InputFiles;
import dev.weft.cli.launch.Jvm;
import dev.weft.cli.launch.LaunchOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code weft perf}. */
@Command(
    name = "perf",
    description = "Measure and check a collective, with nccl-tests' flags and table.",
    customSynopsis = "weft perf COLLECTIVE [OPTIONS]",
    footer = {
      "%nBandwidths, in decimal GB/s, for N ranks; size is a rank's larger buffer:",
      "  algbw = size / time",
      "  busbw = algbw * 2(N-1)/N   for all-reduce",
      "  busbw = algbw              for broadcast, reduce and send-recv",
      "  busbw = algbw * (N-1)/N    for all-gather, reduce-scatter, all-to-all, their",
      "                             -v forms, gather and scatter",
      "%nExample: weft perf all-reduce -np 2 -b 8 -e 64M -f 2"
    },
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class PerfCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Mixin private LaunchOptions launch;

  @Mixin private PerfOptions options;

  @Override
  public Integer call() throws IOException, InterruptedException {
    PerfPlan plan = options.plan(Boolean.getBoolean("weft.terminal"));
    checkMemory(plan, launch.localRanks());
    String jsonFile = plan.output().jsonFile();
    if (jsonFile != null) {
      InputFiles.protect(InputFiles.ofRank(), Path.of(jsonFile));
      InputFiles.protect(launch.inputFiles(), Path.of(jsonFile));
    }
    if (!launch.startsRanks()) {
      launch.refuseJvmOptions();
      return PerfRank.join(plan, spec.commandLine().getOut(), spec.commandLine().getErr());
    }
    plan.checkRoot(launch.worldSize());
    List<String> command =
        Jvm.command(jvmOptions(plan), List.of(), PerfRank.class.getName(), List.of(plan.encode()));
    return launch.runOwnRanks(command, spec.commandLine().getErr());
  }

  /** The default limits are a quarter of the machine, which the buffers may exceed. */
  private List<String> jvmOptions(PerfPlan plan) {
    long mebibytes = (plan.bufferBytes() >> 20) * 4 + 1024;
    String limit = plan.memory() == BufferKind.HEAP ? "-Xmx" : "-XX:MaxDirectMemorySize=";
    List<String> jvmOptions = new ArrayList<>(launch.jvmOptions());
    jvmOptions.addFirst(limit + mebibytes + "m");
    return jvmOptions;
  }

  /** Overcommitted buffers would end with the kernel killing some process, not with an error. */
  private static void checkMemory(PerfPlan plan, int ranks) throws IOException {
    long largest = HeapPool.of(plan).largestBuffer();
    if (plan.memory() == BufferKind.HEAP && plan.bufferBytes() > largest) {
      throw new IllegalArgumentException(
          "a Java array for this test holds less than " + ((largest >> 30) + 1) + "G; lower -e");
    }
    Path memoryInfo = Path.of("/proc/meminfo");
    if (!Files.isReadable(memoryInfo)) {
      return;
    }
    long needed = (2 * plan.bufferBytes() * ranks) >> 20;
    for (String line : Files.readAllLines(memoryInfo)) {
      if (line.startsWith("MemTotal:")) {
        long installed = Long.parseLong(line.replaceAll("\\D", "")) >> 10;
        if (needed > installed) {
          throw new IllegalArgumentException(
              "the buffers need " + needed + " MiB and this host has " + installed + "; lower -e");
        }
      }
    }
  }
}
