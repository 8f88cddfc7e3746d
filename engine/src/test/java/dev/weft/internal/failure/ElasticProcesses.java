package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The processes of a job of {@link ElasticRankProgram}, and the checks of what they print. */
final class ElasticProcesses implements AutoCloseable {
  private static final long LONGEST_WAIT_NANOS = TimeUnit.MINUTES.toNanos(2);

  private final Path folder;
  private final int size;
  private final IntFunction<Map<String, String>> settings;
  private final IntFunction<List<String>> prefix;
  private final Map<Integer, Process> running = new HashMap<>();
  private final List<Path> logs = new ArrayList<>();
  private final Map<Integer, Path> latestLogs = new HashMap<>();
  private final Set<String> victims = new HashSet<>();

  ElasticProcesses(
      Path folder,
      int size,
      IntFunction<Map<String, String>> settings,
      IntFunction<List<String>> prefix)
      throws IOException {
    this.folder = folder;
    this.size = size;
    this.settings = settings;
    this.prefix = prefix;
    for (int rank = 0; rank < size; rank++) {
      start(rank);
    }
  }

  /** Starts a rank with the variables that it always has. */
  void start(int rank) throws IOException {
    Map<String, String> variables =
        new HashMap<>(
            Map.of(
                "WEFT_RANK",
                "" + rank,
                "WEFT_WORLD_SIZE",
                "" + size,
                "WEFT_TOKEN",
                "s3cret",
                "WEFT_TRACE_DIR",
                folder.resolve("traces").toString()));
    variables.putAll(settings.apply(rank));
    ProcessBuilder builder =
        ChildJvm.of(ElasticRankProgram.class, folder.resolve("stop").toString())
            .flags("-Djava.io.tmpdir=" + folder, "-Xmx128m")
            .variables(variables)
            .builder();
    builder.command().addAll(0, prefix.apply(rank));
    Path log = folder.resolve(logs.size() + "-rank" + rank + ".log");
    logs.add(log);
    latestLogs.put(rank, log);
    running.put(rank, builder.redirectErrorStream(true).redirectOutput(log.toFile()).start());
  }

  void kill(int rank) throws InterruptedException {
    victims.add(pid(rank));
    running.remove(rank).destroyForcibly().waitFor();
  }

  void mayBeBlamed(int rank) {
    victims.add(pid(rank));
  }

  /** Waits until exactly these ranks compute in one group. */
  void awaitGroup(List<Integer> ranks) throws InterruptedException {
    String members = ranks.stream().map(this::pid).collect(Collectors.joining(","));
    await(
        "a group of " + ranks,
        () -> ranks.stream().allMatch(rank -> latest(rank).matches("group \\d+ " + members)));
  }

  void awaitWholeGroup() throws InterruptedException {
    awaitGroup(IntStream.range(0, size).boxed().toList());
  }

  /** The latest line about a rank's group. */
  String latest(int rank) {
    return lines(latestLogs.get(rank)).stream()
        .filter(line -> line.matches("(group|growing|shrinking|left out).*"))
        .reduce("", (_, later) -> later);
  }

  long count(int rank, String start) {
    return lines(latestLogs.get(rank)).stream().filter(line -> line.startsWith(start)).count();
  }

  void await(String what, BooleanSupplier condition) throws InterruptedException {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); Thread.sleep(3)) {
      if (System.nanoTime() - start > LONGEST_WAIT_NANOS
          || !running.values().stream().allMatch(Process::isAlive)) {
        throw new AssertionError("waited in vain for " + what + "\n" + tails());
      }
    }
  }

  /** Ends the job, and checks that it never had two groups, an innocent culprit or a leak. */
  void finish() throws IOException, InterruptedException {
    Files.createFile(folder.resolve("stop"));
    for (var rank : running.entrySet()) {
      assertThat(rank.getValue().waitFor()).as(this::tails).isZero();
      assertThat(lines(latestLogs.get(rank.getKey()))).contains("leaks []");
    }
    Map<String, String> groups = new HashMap<>();
    for (Path log : logs) {
      for (String line : lines(log)) {
        String[] words = line.split(" ", -1);
        if (words[0].equals("group") && words.length == 3) {
          assertThat(groups.computeIfAbsent(words[1], _ -> words[2]))
              .as("group %s", words[1])
              .isEqualTo(words[2]);
        } else if (words[0].equals("blames")) {
          assertThat(victims).as(line).contains(words[1].split(",", -1));
        }
      }
    }
  }

  private String pid(int rank) {
    return Long.toString(running.get(rank).pid());
  }

  private String tails() {
    StringBuilder text = new StringBuilder();
    for (Path log : latestLogs.values()) {
      List<String> all = lines(log);
      text.append(log.getFileName()).append('\n');
      all.subList(Math.max(0, all.size() - 12), all.size())
          .forEach(line -> text.append("  ").append(line).append('\n'));
    }
    return text.toString();
  }

  private static List<String> lines(Path log) {
    try {
      return Files.readAllLines(log);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    running.values().forEach(Process::destroyForcibly);
  }
}
