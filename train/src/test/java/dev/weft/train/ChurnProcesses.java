package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.HostPair;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.spi.ToolProvider;

/** The processes of a {@link ChurnRun} on their two hosts, and what they have reported. */
final class ChurnProcesses implements AutoCloseable {
  /** The launcher's ranks. The slots after them have no rank. */
  static final int RANKS = 4;

  static final int SLOTS = 6;

  private static final int LOG_LINES = 150;

  /** One process. Its reports are guarded by the job. */
  static final class Rank {
    Process process;
    volatile boolean mayEnd;
    long commitTime = Long.MIN_VALUE;
    long size;
    long joins;
    long[] holdings;
    String end;
  }

  final HostPair hosts = new HostPair();
  final SortedMap<Integer, Rank> running = new TreeMap<>();
  final ChurnHistory history = new ChurnHistory();
  long admissions;
  long returns;

  private final Path folder;
  private final Duration liveness;
  private final int spareCount;
  private final String classPath;
  private final List<String> flags = new ArrayList<>();
  private final List<Deque<Process>> spares = List.of(new ArrayDeque<>(), new ArrayDeque<>());
  private final List<Process> all = new ArrayList<>();
  private final PrintStream log;
  private String violation;

  /** The cache of classes pays only in a long run. */
  ChurnProcesses(Path folder, Duration liveness, boolean isLong) throws IOException {
    this.folder = folder;
    this.liveness = liveness;
    log = new PrintStream(folder.resolve("log").toFile(), UTF_8);
    classPath = packClasses();
    flags.addAll(List.of("-Xmx48m", "-XX:CompileThresholdScaling=3"));
    flags.add("-Djava.util.logging.SimpleFormatter.format=%5$s%6$s%n");
    spareCount = isLong ? 2 : 0;
    if (isLong && Runtime.version().feature() >= 25) {
      Path cache = folder.resolve("classes.aot");
      ChildJvm.of(ChurnRank.class, folder.toString())
          .classPath(classPath)
          .flags("-XX:AOTCacheOutput=" + cache)
          .run()
          .succeeded();
      flags.add("-XX:AOTCache=" + cache);
    }
  }

  static int hostOf(int slot) {
    return slot < RANKS ? slot / 2 : slot % 2;
  }

  void start(int slot) throws IOException {
    int host = hostOf(slot);
    Map<String, String> variables = new HashMap<>();
    if (slot < RANKS) {
      variables.put("WEFT_RANK", Integer.toString(slot));
      variables.put("WEFT_WORLD_SIZE", Integer.toString(RANKS));
    }
    variables.put("WEFT_COORDINATOR", HostPair.address(0) + ":29500");
    variables.put("WEFT_HOST_ID", "host" + host);
    variables.put("WEFT_TOKEN", "s3cret");
    variables.put("WEFT_LIVENESS", liveness.toMillis() + "ms");
    variables.put("WEFT_TRACE_DIR", folder.resolve("traces").toString());
    variables.put("WEFT_TRACE_ENTRIES", "16");
    variables.put("WEFT_MEMBERS_FILE", folder.resolve("members" + host).toString());
    while (spares.get(host).size() <= spareCount) {
      spares.get(host).add(startSpare(host));
    }
    Rank rank = new Rank();
    rank.process = spares.get(host).remove();
    for (Map.Entry<String, String> variable : variables.entrySet()) {
      order(rank, variable.toString());
    }
    order(rank, "");
    running.put(slot, rank);
    Thread.ofPlatform().daemon().start(() -> listen(slot, rank));
  }

  /** A JVM that warms up, and then waits for its variables. */
  private Process startSpare(int host) throws IOException {
    ProcessBuilder builder =
        ChildJvm.of(ChurnRank.class)
            .classPath(classPath)
            .flags(flags.toArray(String[]::new))
            .builder();
    builder.command().addAll(0, hosts.enter(host));
    all.removeIf(process -> !process.isAlive());
    all.add(builder.redirectErrorStream(true).start());
    return all.getLast();
  }

  /** The process is expected to end from now on. */
  Rank remove(int slot) {
    Rank rank = running.remove(slot);
    rank.mayEnd = true;
    return rank;
  }

  static void signal(Rank rank, String signal) {
    ChildProcess.run(new ProcessBuilder("kill", "-" + signal, "" + rank.process.pid())).succeeded();
  }

  static void order(Rank rank, String order) throws IOException {
    rank.process.outputWriter(UTF_8).append(order).append('\n').flush();
  }

  synchronized void note(String line) {
    log.println(LocalTime.now(ZoneOffset.UTC) + " " + line);
  }

  /** Returns whether the condition came to hold in time. It throws once a promise is broken. */
  synchronized boolean await(Duration limit, BooleanSupplier condition)
      throws InterruptedException {
    for (long start = System.nanoTime(); violation == null; wait(10)) {
      if (condition.getAsBoolean()) {
        return true;
      } else if (System.nanoTime() - start > limit.toNanos()) {
        return false;
      }
    }
    throw failure(violation);
  }

  synchronized AssertionError failure(String what) {
    try {
      List<String> lines = Files.readAllLines(folder.resolve("log"));
      List<String> last = lines.subList(Math.max(0, lines.size() - LOG_LINES), lines.size());
      return new AssertionError(what + ", in " + folder + "\n" + String.join("\n", last));
    } catch (IOException e) {
      return new AssertionError(what, e);
    }
  }

  private void listen(int slot, Rank rank) {
    try {
      rank.process.inputReader(UTF_8).lines().forEach(line -> hear(slot, rank, line));
    } catch (UncheckedIOException closed) {
      // Killing a process closes its pipe.
    }
    if (!rank.mayEnd) {
      violate("slot " + slot + " has ended by itself");
    }
  }

  private synchronized void hear(int slot, Rank rank, String line) {
    String[] words = line.split(" ", -1);
    switch (words[0]) {
      case "commit" -> {
        long[] numbers = numbers(words);
        if (!history.add(numbers[1], numbers[2])) {
          violate("the job has a second branch at step " + numbers[0]);
        }
        rank.commitTime = System.nanoTime();
        if (rank.size == numbers[3]) {
          return;
        }
        rank.size = numbers[3];
      }
      case "growing" -> admissions++;
      case "joining" -> {
        returns += rank.joins++ > 0 ? 1 : 0;
        rank.size = 0;
      }
      case "holds" -> rank.holdings = numbers(words);
      case "end" -> rank.end = line;
      default -> {
        if (line.contains(Ledger.Broken.class.getName())) {
          violate("a step has not counted once");
        }
      }
    }
    note("[" + slot + "] " + line);
    notifyAll();
  }

  private synchronized void violate(String what) {
    violation = violation == null ? what : violation;
  }

  private static long[] numbers(String[] words) {
    return Arrays.stream(words).skip(1).mapToLong(Long::parseLong).toArray();
  }

  /** An archive of classes needs jars. They also keep a long run apart from a new build. */
  private String packClasses() {
    List<String> jars = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (entry.contains("jackson-core")) {
        jars.add(entry);
      } else if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) {
        String jar = folder.resolve(jars.size() + ".jar").toString();
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        if (tool.run(System.out, System.err, "-c0Mf", jar, "-C", entry, ".") != 0) {
          throw new AssertionError("could not pack " + entry);
        }
        jars.add(jar);
      } else if (entry.contains("weft-")) {
        jars.add(entry);
      }
    }
    return String.join(File.pathSeparator, jars);
  }

  @Override
  public void close() {
    all.forEach(Process::destroyForcibly);
    all.forEach(process -> process.onExit().join());
    hosts.close();
    log.close();
  }
}
