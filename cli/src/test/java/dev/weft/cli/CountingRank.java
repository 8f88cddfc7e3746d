package dev.weft.cli;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.weft.DType;
import dev.weft.train.Elastic;
import dev.weft.train.ShardedState;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A rank of an elastic job that counts its steps until there is a file {@code finish}. From its
 * third step in each group, the file {@code memberRANK} has the size, and the ids of this process
 * and its parent. With an argument, the job has checkpoints in that folder. After its last step it
 * stays in the job while there is a file {@code busyRANK}.
 */
public final class CountingRank {
  private static final String RANK = System.getenv("WEFT_RANK");

  private long first = -1;
  private long last = -1;
  private long repeated;
  private int stepsInGroup;

  private CountingRank() {}

  public static void main(String[] args) throws Exception {
    new CountingRank().run(args);
  }

  private void run(String[] args) throws Exception {
    try (Elastic job = Elastic.join()) {
      MemorySegment count = job.state("count", DType.I64, 1);
      ShardedState shards = job.shardedState("counts", DType.I64, 7);
      if (args.length > 0) {
        job.checkpoints(Path.of(args[0]), 2);
      }
      job.onChange(_ -> stepsInGroup = 0);
      job.run(
          Long.MAX_VALUE,
          (group, step) -> {
            advance(count, step);
            advance(shards.local(), step);
            note(step, group.size());
            if (Files.exists(Path.of("finish"))) {
              job.stop();
            }
            Thread.sleep(20);
          });
      System.out.printf(
          "rank %s of %s began at %s and repeated %s%n", RANK, job.group().size(), first, repeated);
      while (Files.exists(Path.of("busy" + RANK))) {
        Thread.sleep(20);
      }
    }
  }

  private static void advance(MemorySegment counts, long step) {
    for (long at = 0; at < counts.byteSize(); at += Long.BYTES) {
      if (counts.get(JAVA_LONG, at) != step) {
        throw new AssertionError("a count is " + counts.get(JAVA_LONG, at) + " in step " + step);
      }
      counts.set(JAVA_LONG, at, step + 1);
    }
  }

  private void note(long step, int size) throws IOException {
    first = first < 0 ? step : first;
    repeated += step <= last ? 1 : 0;
    last = step;
    if (++stepsInGroup == 3) {
      ProcessHandle self = ProcessHandle.current();
      long parent = self.parent().orElseThrow().pid();
      Path draft = Files.createTempFile(Path.of("."), "member", ".new");
      Files.writeString(draft, size + " " + self.pid() + " " + parent + "\n");
      Files.move(draft, Path.of("member" + RANK), ATOMIC_MOVE);
    }
  }
}
