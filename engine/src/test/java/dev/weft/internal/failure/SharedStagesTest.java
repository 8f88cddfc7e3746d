package dev.weft.internal.failure;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.failure.Ranks.assertBlames;
import static dev.weft.internal.failure.Ranks.blocked;
import static dev.weft.internal.failure.Ranks.failureOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.CallMismatchException;
import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.internal.control.TestJobs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Among many ranks of a host, data travels in no message that could be checked or counted. */
@EnabledOnOs(OS.LINUX)
class SharedStagesTest {
  private static final int SIZE = 11;
  private static final int BLOCK = 1024;

  @TempDir Path traces;

  @Test
  void aRankWithAnotherLengthIsNamed() {
    failures(4, group -> group.allReduce(blocks(group.rank() == 4 ? 1 : SIZE), F32, SUM))
        .forEach(failure -> assertBlames(failure, CallMismatchException.class, 4));
  }

  @Test
  void aWrongBlockOfAnUnevenAllToAllNamesItsTwoRanks() {
    Consumer<Group> call =
        group -> {
          long[] sent = new long[SIZE];
          Arrays.fill(sent, BLOCK);
          long[] expected = sent.clone();
          expected[2] = group.rank() == 7 ? 0 : BLOCK;
          MemorySegment out = blocks(group.rank() == 7 ? SIZE - 1 : SIZE);
          group.allToAll(blocks(SIZE), sent, out, expected);
        };
    failures(7, call).forEach(failure -> assertBlames(failure, CallMismatchException.class, 2, 7));
  }

  @Test
  void theSurvivorsOfTheRankThatMadeTheStagesGetNewOnesAndNoneIsLeft() throws IOException {
    Set<String> before = stageFiles();
    try (Ranks ranks = new Ranks(SIZE, traces, "shm")) {
      inParallel(SIZE, rank -> () -> exchange(ranks.get(rank)));
      Set<String> mapped = stageFiles();
      mapped.removeAll(before);
      assertThat(mapped).hasSize(1);
      ranks.get(0).close();
      List<Group> rest = ranks.only(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
      inParallel(SIZE - 1, i -> () -> failureOf(() -> exchange(rest.get(i))))
          .forEach(failure -> assertBlames(failure, PeerLostException.class, 0));
      List<Group> next = ranks.shrink(rest);
      inParallel(SIZE - 1, i -> () -> exchange(next.get(i)));
    }
    assertThat(stageFiles()).isSubsetOf(before);
  }

  @Test
  void bothEndsCountWhatMovesBetweenThem() {
    try (Ranks ranks = new Ranks(SIZE, traces, "shm")) {
      inParallel(SIZE, rank -> () -> exchange(ranks.get(rank)));
      // Rank 0 has no link to rank 5. Its blocks: all-to-all, all-gather, reduce-scatter, two of
      // all-reduce, scatter, reduce, and a whole broadcast.
      assertThat(ranks.get(0).metrics().peers().get(5).sentBytes()).isEqualTo((7 + SIZE) * BLOCK);
      for (int from = 0; from < SIZE; from++) {
        for (int step = 1; step < SIZE; step++) {
          int to = (from + step) % SIZE;
          assertThat(ranks.get(to).metrics().peers().get(from).receivedBytes())
              .isEqualTo(ranks.get(from).metrics().peers().get(to).sentBytes());
        }
      }
    }
  }

  private List<WeftException> failures(int odd, Consumer<Group> call) {
    try (Ranks ranks = new Ranks(SIZE, traces, "shm")) {
      inParallel(SIZE, rank -> () -> exchange(ranks.get(rank)));
      // The odd one calls last, so that everybody's call is there to be counted.
      List<Future<WeftException>> calls = new ArrayList<>();
      for (int step = 1; step <= SIZE; step++) {
        Group group = ranks.get((odd + step) % SIZE);
        calls.add(blocked(() -> call.accept(group)));
      }
      return calls.stream().map(TestJobs::result).toList();
    }
  }

  private static boolean exchange(Group group) {
    MemorySegment all = blocks(group.size());
    MemorySegment one = blocks(1);
    group.allToAll(all, blocks(group.size()));
    group.allGather(one, all);
    group.reduceScatter(all, one, F32, SUM);
    group.allReduce(all, F32, SUM);
    group.scatter(all, one, 0);
    group.broadcast(all, 0);
    group.gather(one, all, 1);
    group.reduce(all, all, F32, SUM, 2);
    group.reduce(one, one, F32, SUM, 3);
    group.barrier();
    return true;
  }

  private static MemorySegment blocks(int count) {
    return MemorySegment.ofArray(new byte[count * BLOCK]);
  }

  /** The inodes of the mapped files that are long enough for the stages of these groups. */
  private static Set<String> stageFiles() throws IOException {
    Set<String> inodes = new HashSet<>();
    for (String line : Files.readAllLines(Path.of("/proc/self/maps"), ISO_8859_1)) {
      String[] fields = line.replaceFirst("-", " ").split(" ", -1);
      if (line.contains("/memfd:weft")
          && Long.parseLong(fields[1], 16) - Long.parseLong(fields[0], 16) >= 8 << 20) {
        inodes.add(fields[5]);
      }
    }
    return inodes;
  }
}
