package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.ReduceOp;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark in local mode. scripts/test-examples has the cases that need executors of their own. */
class SparkRanksTest {
  private static final CountDownLatch RUNNING = new CountDownLatch(3);

  @TempDir private static Path traces;
  private static JavaSparkContext spark;

  @BeforeAll
  static void start() {
    spark =
        new JavaSparkContext(
            new SparkConf()
                .setMaster("local[3]")
                .setAppName("test")
                .set("spark.driver.host", "127.0.0.1")
                .set("spark.ui.enabled", "false")
                .set("spark.stage.maxConsecutiveAttempts", "2"));
  }

  @AfterAll
  static void stop() {
    spark.close();
  }

  @Test
  void eachPartitionIsARankEvenIfItIsEmpty() {
    List<String> results =
        ranks(spark.parallelize(List.of(10, 20), 3))
            .set("WEFT_TRANSPORT", "tcp")
            .run(
                (world, rows) -> {
                  long mine = rows.hasNext() ? rows.next() : 0;
                  long sum = world.allReduce(mine, ReduceOp.SUM);
                  return world.rank() == 0
                      ? null
                      : world.rank() + ": " + mine + " of " + sum + " by " + world.transportTo(0);
                });
    assertThat(results).containsExactly(null, "1: 10 of 30 by tcp", "2: 20 of 30 by tcp");
  }

  @Test
  void aFailureStartsAllRanksAgainWithTheirRows() {
    List<Long> results =
        ranks(numbers(1).repartition(3))
            .run(
                (world, rows) -> {
                  int attempt = TaskContext.get().stageAttemptNumber();
                  long sum = 0;
                  while (rows.hasNext()) {
                    sum += rows.next();
                  }
                  if (attempt == 0 && world.rank() == 1) {
                    throw new IOException("the disk hiccuped");
                  }
                  return 1000L * attempt + world.allReduce(sum, ReduceOp.SUM);
                });
    assertThat(results).containsExactly(1045L, 1045L, 1045L);
  }

  @Test
  void theLastAttemptsErrorIsTheCulpritsAndNotItsPeers() {
    assertThatThrownBy(
            () ->
                ranks(numbers(3))
                    .run(
                        (world, _) -> {
                          if (world.rank() == 2) {
                            throw new IOException("no such example");
                          }
                          return world.allReduce(1L, ReduceOp.SUM);
                        }))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("rank 2 threw java.io.IOException: no such example")
        .hasCauseInstanceOf(SparkException.class);
  }

  @Test
  void cancellingTheJobFreesItsSlots() throws InterruptedException {
    CompletableFuture<List<Object>> job =
        CompletableFuture.supplyAsync(
            () ->
                ranks(numbers(3))
                    .run(
                        (world, _) -> {
                          RUNNING.countDown();
                          while (true) {
                            world.barrier();
                            Thread.sleep(10);
                          }
                        }));
    RUNNING.await();
    spark.cancelAllJobs();
    assertThatThrownBy(job::get).hasMessageContaining("cancelled");
    List<Integer> sizes = ranks(numbers(3)).run((world, _) -> world.size());
    assertThat(sizes).containsExactly(3, 3, 3);
  }

  @Test
  void whatCannotRunIsRefusedWithTheRemedy() {
    assertThatThrownBy(() -> ranks(numbers(4)).run((_, _) -> 0))
        .hasMessageContainingAll("4 partitions", "slots for 3", "local[4]", "repartition(3)");
    assertThatThrownBy(() -> ranks(spark.emptyRDD()).run((_, _) -> 0))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("no partitions");
    assertThatThrownBy(() -> ranks(numbers(4).coalesce(2)).run((_, _) -> 0))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("coalesce", "repartition(2)");
    assertThatThrownBy(() -> ranks(numbers(1)).set("WEFT_TIMEOUT", "soon").run((_, _) -> 0))
        .hasMessageContainingAll("WEFT_TIMEOUT", "soon");
    assertThatThrownBy(() -> ranks(numbers(1)).run((_, _) -> Thread.currentThread()))
        .hasMessageContaining("not serializable");
  }

  private static JavaRDD<Integer> numbers(int partitions) {
    return spark.parallelize(IntStream.range(0, 10).boxed().toList(), partitions);
  }

  private static SparkRanks<Integer> ranks(JavaRDD<Integer> rows) {
    return SparkRanks.of(rows).set("WEFT_TRACE_DIR", traces.toString());
  }
}
