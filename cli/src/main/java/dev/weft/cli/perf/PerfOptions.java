package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** nccl-tests' flags, and their translation into a {@link PerfPlan}. */
final class PerfOptions {
  private static final long DEFAULT_BYTES = 32 << 20;
  private static final int MOST_SIZES = 100_000;
  private static final int ANY = Integer.MAX_VALUE;

  @Parameters(
      paramLabel = "COLLECTIVE",
      completionCandidates = Collectives.class,
      description = "One of ${COMPLETION-CANDIDATES}.")
  private String collective = "";

  @Option(
      names = {"-b", "--minbytes"},
      paramLabel = "SIZE",
      description = "The first size; K, M and G are powers of 1024 (default: 32M, or -e if less).")
  private @Nullable String least;

  @Option(
      names = {"-e", "--maxbytes"},
      paramLabel = "SIZE",
      description = "The last size (default: 32M, or -b if more).")
  private @Nullable String most;

  @Option(
      names = {"-i", "--stepbytes"},
      paramLabel = "SIZE",
      description = "The step between sizes (default: 1M).")
  private String step = "1M";

  @Option(
      names = {"-f", "--stepfactor"},
      paramLabel = "N",
      description = "The factor between sizes; above 1 it replaces -i.")
  private int factor = 1;

  @Option(
      names = {"-d", "--datatype"},
      paramLabel = "TYPE",
      description =
          "float (default), double, half, bfloat16, f8e4m3, f8e5m2, int8 to uint64, bool,"
              + " complex64, or all.")
  private String types = "float";

  @Option(
      names = {"-o", "--op"},
      paramLabel = "OP",
      description = "sum (default), prod, min, max, avg, band, bor, bxor, or all.")
  private String ops = "sum";

  @Option(
      names = {"-r", "--root"},
      paramLabel = "RANK",
      description = "The root (default: 0), or all.")
  private String root = "0";

  @Option(
      names = "--memory",
      paramLabel = "KIND",
      completionCandidates = Memories.class,
      description = "Where the buffers live: ${COMPLETION-CANDIDATES} (default: arena).")
  private String memory = "arena";

  @Option(
      names = {"-u", "--unalign"},
      paramLabel = "N",
      description = "Start the buffers this many elements past an aligned address.")
  private int unalign;

  @Option(
      names = {"-n", "--iters"},
      paramLabel = "N",
      description = "Timed iterations (default: as many as fill 50 ms, and at least 20).")
  private @Nullable Integer iterations;

  @Option(
      names = {"-w", "--warmup_iters"},
      paramLabel = "N",
      description = "Warm-up iterations (default: until the JIT is done).")
  private @Nullable Integer warmUps;

  @Option(
      names = {"-m", "--agg_iters"},
      paramLabel = "N",
      description = "Calls per iteration (default: 1).")
  private int callsPerIteration = 1;

  @Option(
      names = {"-N", "--run_cycles"},
      paramLabel = "N",
      description = "Runs of the whole table (default: 1); 0 is without end.")
  private int cycles = 1;

  @Option(
      names = {"-c", "--check"},
      paramLabel = "N",
      description = "Untimed calls whose every element is checked (default: 1).")
  private int checks = 1;

  @Option(
      names = {"-z", "--blocking"},
      paramLabel = "0-3",
      description =
          "0 or 2: calls run back to back; 1: a timed barrier follows each call; 3: an untimed"
              + " barrier follows each iteration.")
  private int blocking;

  @Option(
      names = {"-a", "--average"},
      paramLabel = "0-3",
      description = "Whose time is shown: 0 rank 0's, 1 the mean (default), 2 least, 3 greatest.")
  private int average = 1;

  @Option(
      names = {"-T", "--timeout"},
      paramLabel = "SECONDS",
      description = "The limit for one call (default: WEFT_TIMEOUT).")
  private int timeout;

  @Option(
      names = {"-g", "--ngpus"},
      hidden = true)
  private int gpus = 1;

  @Option(
      names = {"-t", "--nthreads"},
      hidden = true)
  private int threads = 1;

  @Option(names = "--json", description = "Print JSON in place of the table.")
  private boolean json;

  @Option(
      names = {"-J", "--output_file"},
      paramLabel = "FILE",
      description = "Also write the JSON to this file.")
  private @Nullable Path jsonFile;

  /** Checks everything that does not depend on the number of ranks. */
  PerfPlan plan(boolean progress) {
    Collective chosen = PerfNames.collective(collective);
    if (gpus != 1 || threads != 1) {
      throw new IllegalArgumentException("-g and -t must be 1; a rank is a process, so use -np");
    }
    if (cycles == 0 && (json || jsonFile != null)) {
      throw new IllegalArgumentException("-N 0 never ends, so it has no JSON; give -N a count");
    }
    List<DType> chosenTypes = PerfNames.types(types);
    List<ReduceOp> chosenOps = PerfNames.ops(ops);
    if (chosen.reduces()
        && chosenTypes.stream().noneMatch(type -> chosenOps.stream().anyMatch(type::supports))) {
      throw new IllegalArgumentException(
          "-d " + types + " has no -o " + ops + "; -o all runs the operators that it has");
    }
    PerfPlan.Sizes sizes = sizes();
    return new PerfPlan(
        chosen,
        chosen == Collective.BARRIER ? new PerfPlan.Sizes(0, 0, 1, 1) : sizes,
        chosenTypes,
        chosenOps,
        root(),
        PerfNames.memory(memory),
        within("-u", unalign, 0, 1 << 20),
        within("-c", checks, 0, ANY),
        within("-N", cycles, 0, ANY),
        within("-T", timeout, 0, ANY),
        timing(),
        new PerfPlan.Output(json, writableJsonFile(), progress));
  }

  private PerfPlan.Sizes sizes() {
    long first = least == null ? DEFAULT_BYTES : PerfNames.size("-b", least);
    long last = most == null ? Math.max(first, DEFAULT_BYTES) : PerfNames.size("-e", most);
    if (least == null) {
      first = Math.min(first, last);
    }
    if (first > last) {
      throw new IllegalArgumentException("-b " + least + " is above -e " + most + "; swap them");
    }
    long stepBytes = PerfNames.size("-i", step);
    if (within("-f", factor, 1, ANY) == 1
        && (stepBytes == 0 || (last - first) / stepBytes > MOST_SIZES)) {
      throw new IllegalArgumentException(
          "-i " + step + " gives more than " + MOST_SIZES + " sizes; raise it, or use -f 2");
    }
    return new PerfPlan.Sizes(first, last, stepBytes, factor);
  }

  private int root() {
    try {
      return root.equalsIgnoreCase("all") ? PerfPlan.EVERY_ROOT : Integer.parseInt(root);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException("-r is '" + root + "'; give a rank, or all", e);
    }
  }

  private PerfPlan.Timing timing() {
    return new PerfPlan.Timing(
        iterations == null ? PerfPlan.AUTOMATIC : within("-n", iterations, 1, ANY),
        warmUps == null ? PerfPlan.AUTOMATIC : within("-w", warmUps, 0, ANY),
        within("-m", callsPerIteration, 1, ANY),
        switch (within("-z", blocking, 0, 3)) {
          case 1 -> PerfPlan.Barriers.AFTER_EACH_CALL;
          case 3 -> PerfPlan.Barriers.UNTIMED;
          default -> PerfPlan.Barriers.NONE;
        },
        PerfPlan.Average.values()[within("-a", average, 0, 3)]);
  }

  private @Nullable String writableJsonFile() {
    if (jsonFile == null) {
      return null;
    }
    Path file = jsonFile.toAbsolutePath();
    // A plain file is replaced by a new one beside it.
    boolean inFolder = !Files.exists(file) || Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS);
    if (Files.isDirectory(file)
        || (Files.exists(file) && !Files.isWritable(file))
        || (inFolder && !Files.isWritable(file.resolveSibling(".")))) {
      throw new IllegalArgumentException(
          "-J cannot write " + jsonFile + "; name a file in a folder that exists and is writable");
    }
    return file.toString();
  }

  private static int within(String flag, int value, int least, int most) {
    if (value < least || value > most) {
      String range = least + (most == ANY ? " or more" : " to " + most);
      throw new IllegalArgumentException(flag + " is " + value + "; give " + range);
    }
    return value;
  }

  static final class Collectives implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Arrays.stream(Collective.values()).map(Collective::label).iterator();
    }
  }

  static final class Memories implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Arrays.stream(BufferKind.values()).map(BufferKind::label).iterator();
    }
  }
}
