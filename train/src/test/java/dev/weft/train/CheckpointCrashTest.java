package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.testing.LocalRanks;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kills ranks that do nothing but save, and fills their disk. Only one checkpoint is kept. */
@Tag("system")
class CheckpointCrashTest {
  private static final int RANKS = 3;
  private static final int ELEMENTS = 270_000;

  /** A delay after a save's folder has got so many files, or has been renamed. */
  private record Moment(int files, Duration delay) {}

  @TempDir private Path folder;

  @Test
  void aFewKillsEachLeaveACheckpointThatLoads() throws Exception {
    kill(4, 1);
  }

  /** {@code -Dweft.kills} and {@code -Dweft.seed} choose another run. */
  @Test
  @Tag("slow")
  void twoHundredKillsEachLeaveACheckpointThatLoads() throws Exception {
    Map<String, Integer> moments =
        kill(Integer.getInteger("weft.kills", 200), Long.getLong("weft.seed", 2));
    System.out.println("The kills left: " + moments);
    assertThat(moments).containsKey("files");
  }

  @Test
  void aFullDiskCostsNoCheckpointAndSavesGoOnWhenThereIsRoom() {
    String mount = "mount -t tmpfs -o size=8m none \"$0\" && exec \"$@\"";
    List<String> onSmallDisk = List.of("unshare", "-rm", "sh", "-c", mount, folder.toString());
    ProcessBuilder probe = new ProcessBuilder("env");
    probe.command().addAll(onSmallDisk);
    probe.command().add("true");
    assumeTrue(ChildProcess.run(probe).status() == 0, "needs the right to mount a tmpfs");
    ProcessBuilder builder = ChildJvm.of(FillsTheDisk.class, folder.toString()).builder();
    builder.command().addAll(0, onSmallDisk);
    builder.environment().put("LC_ALL", "C");
    assertThat(ChildProcess.run(builder).succeeded()).isEqualTo("done\n");
  }

  /** Every fourth kill hits one rank of a job, and the rest hit all ranks. */
  private Map<String, Integer> kill(int kills, long seed) throws Exception {
    Random random = new Random(seed);
    Map<String, Integer> moments = new TreeMap<>();
    for (int kill = 0; kill < kills; kill++) {
      // Counting files spreads the kills over a save on a disk and a machine of any speed.
      Moment when =
          new Moment(random.nextInt(2 * RANKS + 3), Duration.ofNanos(random.nextInt(2_000_000)));
      long reported =
          kill % 4 == 3
              ? killOneRank(random.nextInt(RANKS), when)
              : killAfter(ChildJvm.of(AllRanks.class, folder.toString()), when);
      moments.merge(remains(), 1, Integer::sum);
      assertThat(LocalRanks.of(1 + kill % 2).call(group -> load(group, folder)))
          .as("kill %s of seed %s", kill, seed)
          .allSatisfy(step -> assertThat(step).isBetween(reported, reported + 1));
    }
    return moments;
  }

  /** The other ranks are threads of this JVM. */
  private long killOneRank(int victim, Moment when) throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try (Socket reserved = new Socket()) {
      reserved.setReuseAddress(true);
      reserved.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
      List<Future<?>> survivors = new ArrayList<>();
      for (int rank = 0; rank < RANKS; rank++) {
        Map<String, String> variables = variables(rank, reserved.getLocalPort());
        if (rank != victim) {
          survivors.add(threads.submit(() -> survive(variables)));
        }
      }
      ChildJvm child = ChildJvm.of(OneRank.class, folder.toString());
      long reported = killAfter(child.variables(variables(victim, reserved.getLocalPort())), when);
      for (Future<?> survivor : survivors) {
        survivor.get();
      }
      return reported;
    } finally {
      threads.shutdownNow();
    }
  }

  private void survive(Map<String, String> variables) {
    try (Group world = Weft.init(Config.builder().environment(variables).build());
        Checkpoints checkpoints = Checkpoints.in(folder, 1)) {
      assertThatThrownBy(() -> saveForEver(world, checkpoints, _ -> {}))
          .isInstanceOf(PeerLostException.class);
      try (Group rest = world.shrink()) {
        checkpoints.await(rest);
      } catch (CheckpointException e) {
        assertThat(e).hasMessageContaining("is incomplete, since a rank was lost");
      }
    }
  }

  private Map<String, String> variables(int rank, int port) {
    return Map.of(
        "WEFT_RANK", Integer.toString(rank),
        "WEFT_WORLD_SIZE", Integer.toString(RANKS),
        "WEFT_COORDINATOR", "127.0.0.1:" + port,
        "WEFT_TOKEN", "crash test",
        "WEFT_TRACE_DIR", folder.resolve("traces").toString());
  }

  /** Returns the last step that the process has called saved. */
  private long killAfter(ChildJvm child, Moment when) throws Exception {
    Process process = child.builder().redirectError(Redirect.INHERIT).start();
    try (BufferedReader steps = process.inputReader(UTF_8)) {
      long first = Long.parseLong(steps.readLine());
      await(when, process);
      process.toHandle().destroyForcibly();
      assertThat(process.waitFor()).isEqualTo(137);
      return steps.lines().mapToLong(Long::parseLong).reduce(first, Math::max);
    } finally {
      process.destroyForcibly();
    }
  }

  private void await(Moment when, Process process) throws IOException {
    Optional<String> draft = Optional.empty();
    while (draft.isEmpty() && process.isAlive()) {
      LockSupport.parkNanos(100_000);
      draft = CheckpointFolder.names(folder).stream().filter(n -> n.endsWith(".partial")).findAny();
    }
    Path path = folder.resolve(draft.orElseThrow());
    while (CheckpointFolder.names(path).size() < when.files
        && Files.exists(path)
        && process.isAlive()) {
      LockSupport.parkNanos(100_000);
    }
    LockSupport.parkNanos(when.delay.toNanos());
  }

  /** How far the save that was cut short had come. */
  private String remains() throws IOException {
    for (String name : CheckpointFolder.names(folder)) {
      if (name.endsWith(".removed")) {
        return "a removal";
      } else if (name.endsWith(".partial")) {
        List<String> files = CheckpointFolder.names(folder.resolve(name));
        return files.contains("index.json") ? "an index" : files.isEmpty() ? "a folder" : "files";
      }
    }
    return new CheckpointFolder(folder).list().size() > 1 ? "two checkpoints" : "one checkpoint";
  }

  private static long load(Group group, Path folder) {
    NumberedState numbers = new NumberedState(group, ELEMENTS);
    try (Checkpoints checkpoints = Checkpoints.in(folder)) {
      Checkpoint loaded = checkpoints.load(group, numbers.state).orElseThrow();
      assertThat(loaded.damaged()).isEmpty();
      numbers.requireAt(loaded.step());
      return loaded.step();
    }
  }

  private static void saveForEver(Group world, Checkpoints checkpoints, LongConsumer saved) {
    NumberedState numbers = new NumberedState(world, ELEMENTS);
    long step = checkpoints.load(world, numbers.state).map(Checkpoint::step).orElse(0L);
    while (true) {
      checkpoints.save(world, ++step, numbers.at(step));
      checkpoints.await(world);
      saved.accept(step);
    }
  }

  private static void report(long step) {
    System.out.print(step + "\n");
  }

  static final class AllRanks {
    public static void main(String[] args) {
      LocalRanks.of(RANKS)
          .run(
              world ->
                  saveForEver(
                      world,
                      Checkpoints.in(Path.of(args[0]), 1),
                      world.rank() == 0 ? CheckpointCrashTest::report : _ -> {}));
    }
  }

  static final class OneRank {
    public static void main(String[] args) {
      saveForEver(Weft.init(), Checkpoints.in(Path.of(args[0]), 1), CheckpointCrashTest::report);
    }
  }

  /** The disk has room for two checkpoints, but not while another file takes half of it. */
  static final class FillsTheDisk {
    public static void main(String[] args) {
      Path folder = Path.of(args[0]);
      LocalRanks.of(RANKS).run(world -> run(world, folder));
      System.out.println("done");
    }

    private static void run(Group world, Path folder) throws IOException {
      NumberedState numbers = new NumberedState(world, ELEMENTS);
      Path other = folder.resolve("other");
      try (Checkpoints checkpoints = Checkpoints.in(folder, 1)) {
        checkpoints.save(world, 1, numbers.at(1));
        checkpoints.await(world);
        if (world.rank() == 0) {
          Files.write(other, new byte[4 << 20]);
        }
        checkpoints.save(world, 2, numbers.at(2));
        assertThatThrownBy(() -> checkpoints.await(world))
            .isInstanceOf(CheckpointException.class)
            .hasMessageContainingAll("step 2 could not be written", "No space left on device");
        checkpoints.save(world, 3, numbers.at(3));
        assertThatThrownBy(() -> checkpoints.save(world, 4, numbers.at(4)))
            .hasMessageContaining("step 3 could not be written");
        assertThat(CheckpointFolder.names(folder)).containsOnly("other", "step-000000001");
        assertThat(load(world, folder)).isEqualTo(1);
        if (world.rank() == 0) {
          Files.delete(other);
        }
        checkpoints.save(world, 4, numbers.at(4));
        checkpoints.await(world);
        assertThat(CheckpointFolder.names(folder)).containsOnly("step-000000004");
        assertThat(load(world, folder)).isEqualTo(4);
      }
    }
  }
}
