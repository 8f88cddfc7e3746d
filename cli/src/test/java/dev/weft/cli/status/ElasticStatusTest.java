package dev.weft.cli.status;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import dev.weft.train.Elastic;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Dumps, {@code weft status} and the analyzer across the changes of an elastic job. Rank 1 is lost,
 * rank 3 is late in the shrunk group, the job grows, and then rank 0 is lost.
 */
class ElasticStatusTest {
  private static final Pattern JOB = Pattern.compile("--job (\\p{XDigit}+)");

  @TempDir private Path folder;

  /** The failures that the launcher's rank 2 has seen. */
  private final List<WeftException> failures = new CopyOnWriteArrayList<>();

  private final Semaphore witnessIsInStep = new Semaphore(0);
  private final Semaphore shrunkGroupIsInStep = new Semaphore(0);
  private final CountDownLatch firstHasLeft = new CountDownLatch(1);
  private final List<String> looks = new CopyOnWriteArrayList<>();

  @Test
  void eachNamesTheRankAtFaultByItsNumberAtTheTime() throws Exception {
    try (SocketChannel port = SocketChannel.open();
        ExecutorService threads = Executors.newCachedThreadPool()) {
      port.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      port.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
      Config.Builder config =
          Config.builder()
              .environment(Map.of("WEFT_MEMBERS_FILE", folder.resolve("members").toString()))
              .coordinator("127.0.0.1:" + port.socket().getLocalPort())
              .worldSize(4)
              .token("s3cret")
              .traceDir(folder.resolve("traces"));
      List<Future<?>> ranks = new ArrayList<>();
      for (int slot = 0; slot < 4; slot++) {
        Config own = config.rank(slot).build();
        ranks.add(threads.submit(() -> train(own, true)));
      }
      try {
        ranks.get(1).get();
      } finally {
        firstHasLeft.countDown();
      }
      // A newcomer that came before this step would be admitted before it, which waits for one.
      shrunkGroupIsInStep.acquire();
      Config replacement = config.rank(1).build();
      ranks.add(threads.submit(() -> train(replacement, false)));
      for (Future<?> rank : ranks) {
        rank.get();
      }
    }
    assertThat(looks).containsExactly("[3] of 4", "[1] of 4");
    assertThat(failures)
        .extracting(WeftException::culprits)
        .containsExactly(List.of(1), List.of(0));
    assertThat(failures.stream().map(ElasticStatusTest::jobOf)).doesNotHaveDuplicates();
    for (WeftException failure : failures) {
      assertThat(culprits(folder.resolve("traces"), jobOf(failure)))
          .isEqualTo(failure.culprits().toString());
    }
  }

  private Void train(Config config, boolean isOriginal) throws InterruptedException {
    int slot = Integer.parseInt(config.variables().get("WEFT_RANK"));
    long lastStep = slot == 0 ? 4 : slot == 1 && isOriginal ? 1 : -1;
    try (Elastic job = Elastic.join(config)) {
      Elastic.Step<InterruptedException> body =
          (group, step) -> {
            if (step == lastStep) {
              witnessIsInStep.acquireUninterruptibly();
              job.close();
            } else if ((step == 2 && slot == 3) || (step == 3 && slot == 1)) {
              shrunkGroupIsInStep.release();
              // Until it has finished closing, it answers with the failure of its group.
              firstHasLeft.await();
              look(group);
            } else if (slot == 2 && group.size() == 4 && (step == 1 || step == 4)) {
              witnessIsInStep.release();
            }
            try {
              group.barrier();
            } catch (WeftException e) {
              if (slot == 2) {
                failures.add(e);
              }
              throw e;
            }
            while (step == 2 && group.allReduce(group.newcomers(), ReduceOp.SUM) == 0) {
              Thread.yield();
            }
          };
      if (lastStep < 0) {
        job.run(5, body);
      } else {
        assertThatIllegalStateException().isThrownBy(() -> job.run(5, body));
      }
    }
    return null;
  }

  /** Notes whom {@code weft status} takes for late, once all the others wait in the barrier. */
  @SuppressWarnings("unchecked")
  private void look(Group group) {
    String id = idOf(group);
    while (true) {
      Cli result = Cli.run("status", "--json", "--interval=0.1", "--wait=60", "--job", id);
      Map<String, Object> job =
          ((Map<String, List<Map<String, Object>>>) Json.parse(result.out(), result.err()))
              .get("jobs")
              .getFirst();
      // A slow rank also waits in the vote that ends the step before.
      long waiting =
          ((List<Map<String, Object>>) job.get("ranks"))
              .stream()
                  .filter(rank -> rank.get("state").equals("waiting"))
                  .filter(rank -> rank.get("call").toString().contains("barrier() #"))
                  .count();
      if (waiting == group.size() - 1) {
        looks.add(job.get("culprits") + " of " + job.get("world_size"));
        return;
      }
    }
  }

  private String idOf(Group group) {
    try {
      Path own = Files.createTempDirectory(folder, "id");
      group.dumpTrace(own, true);
      try (Stream<Path> files = Files.list(own)) {
        return files.findAny().orElseThrow().getFileName().toString().split("_", -1)[2];
      }
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  private static String jobOf(WeftException failure) {
    MatchResult match = JOB.matcher(failure.getMessage()).results().findFirst().orElseThrow();
    return match.group(1);
  }

  private static String culprits(Path dumps, String job) {
    Cli result = Cli.run("trace", "analyze", "--json", dumps.toString(), "--job", job);
    return ((Map<?, ?>) Json.parse(result.out(), result.err())).get("culprits").toString();
  }
}
