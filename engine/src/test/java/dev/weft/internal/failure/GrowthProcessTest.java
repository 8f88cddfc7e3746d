package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.internal.control.ReservedPort;
import dev.weft.testsupport.ChildJvm;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Elastic jobs of real processes, which are killed, cut off and restarted. */
@Tag("system")
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class GrowthProcessTest {
  @TempDir Path folder;

  /** Each round replaces a rank, and kills that newcomer or a member as the members admit it. */
  @Test
  @Tag("slow")
  void deathsDuringAdmissionsAreBlamedOnNobodyElse() throws Exception {
    Random random = new Random(1);
    try (ReservedPort port = new ReservedPort();
        ElasticProcesses job =
            new ElasticProcesses(
                folder, 3, _ -> Map.of("WEFT_COORDINATOR", port.coordinator()), _ -> List.of())) {
      for (int round = 0; round < 40; round++) {
        job.awaitWholeGroup();
        int replaced = round % 3;
        int witness = (replaced + 1) % 3;
        long admissions = job.count(witness, "growing");
        job.kill(replaced);
        job.awaitGroup(IntStream.range(0, 3).filter(rank -> rank != replaced).boxed().toList());
        job.start(replaced);
        job.await("an admission", () -> job.count(witness, "growing") > admissions);
        Thread.sleep(random.nextInt(1 << random.nextInt(3, 10)));
        int victim = random.nextInt(3);
        job.kill(victim);
        job.start(victim);
      }
      job.awaitWholeGroup();
      job.finish();
    }
  }

  /** Rank 0 is alone on the coordinator's host, and keeps no file from one start to the next. */
  @Test
  void theJobGrowsWithoutTheCoordinatorsHostAndFindsItAgain() throws Exception {
    AtomicInteger starts = new AtomicInteger();
    IntFunction<Map<String, String>> settings =
        rank -> {
          Map<String, String> all = new HashMap<>(TwoHosts.settings(Math.min(rank, 1)));
          all.put("WEFT_ENCRYPT", "1");
          all.put("WEFT_LIVENESS", "1h");
          all.put("WEFT_PORTS", rank == 0 ? "29401" : "29401-29402");
          if (rank == 0) {
            all.put(
                "WEFT_MEMBERS_FILE",
                folder.resolve("members" + starts.incrementAndGet()).toString());
          }
          return all;
        };
    try (TwoHosts hosts = new TwoHosts();
        ElasticProcesses job =
            new ElasticProcesses(folder, 3, settings, rank -> hosts.enter(Math.min(rank, 1)))) {
      job.awaitWholeGroup();
      job.kill(0);
      job.awaitGroup(List.of(1, 2));
      hosts.run(0, "ip link set dev cable down");
      job.kill(1);
      job.awaitGroup(List.of(2));
      job.start(1);
      job.awaitGroup(List.of(1, 2));
      hosts.run(0, "ip link set dev cable up");
      job.start(0);
      job.awaitWholeGroup();
      job.finish();
    }
  }

  /** The calls time out long before the pings do, unless the leader is an end of the cut. */
  @ParameterizedTest
  @CsvSource({"1, 1h", "0, 3s"})
  @Tag("slow")
  void aCutBetweenTwoHostsOfThreeCostsOneRank(int end, String liveness) throws Exception {
    try (TwoHosts hosts = new TwoHosts();
        TwoHosts spare = new TwoHosts()) {
      hosts.run(
          0,
          "ip link add name hub type bridge && ip link add name second type veth peer name third netns "
              + spare.enter(0).get(2)
              + " && ip address flush dev cable && ip address add 10.7.0.1/24 dev hub"
              + " && for each in cable second; do ip link set dev $each master hub up; done && ip link set dev hub up");
      spare.run(
          0,
          "ip link delete dev cable && ip address add 10.7.0.3/24 dev third && ip link set dev third up");
      IntFunction<Map<String, String>> settings =
          rank ->
              Map.of(
                  "WEFT_COORDINATOR",
                  "10.7.0.1:29500",
                  "WEFT_TRANSPORT",
                  "tcp",
                  "WEFT_LIVENESS",
                  liveness,
                  "WEFT_TIMEOUT",
                  "2s",
                  "WEFT_JOIN_TIMEOUT",
                  "5m");
      try (ElasticProcesses job =
          new ElasticProcesses(
              folder, 3, settings, rank -> rank == 2 ? spare.enter(0) : hosts.enter(rank))) {
        job.awaitWholeGroup();
        job.mayBeBlamed(end);
        job.mayBeBlamed(2);
        spare.run(0, "ip route add blackhole " + TwoHosts.address(end));
        job.await("an eviction", () -> job.count(end, "left out") + job.count(2, "left out") > 0);
        job.awaitGroup(job.count(2, "left out") > 0 ? List.of(0, 1) : List.of(1 - end, 2));
        assertThat(job.count(1 - end, "shrinking")).as("one shrink was enough").isEqualTo(1);
        spare.run(0, "ip route delete blackhole " + TwoHosts.address(end));
        job.awaitWholeGroup();
        job.finish();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  @Tag("slow")
  void hundredsOfChangesLeaveNothingBehind(String transport) {
    // By default a full collection leaves some garbage in place.
    var outcome =
        ChildJvm.of(ManyChanges.class, folder.toString(), transport)
            .flags("-XX:MarkSweepDeadRatio=0")
            .run();
    System.out.println(outcome.succeeded());
  }

  /** In a JVM of its own, so that it can count all that the process holds. */
  static final class ManyChanges {
    private ManyChanges() {}

    public static void main(String[] args) throws Exception {
      try (GrowingJob job =
          new GrowingJob(Path.of(args[0]), Map.of("WEFT_TRANSPORT", args[1]), Weft::join)
              .start(3)) {
        long[] early = holdingsAfter(job, 30);
        long[] late = holdingsAfter(job, 200);
        System.out.println(
            "threads, mappings, descriptors, heap: "
                + Arrays.toString(early)
                + " "
                + Arrays.toString(late));
        long[] slack = {4, 0, 4, 200_000};
        for (int i = 0; i < slack.length; i++) {
          assertThat(late[i]).isLessThanOrEqualTo(early[i] + slack[i]);
        }
      }
    }

    /** Ranks 0 and 1 stay all the time. */
    private static long[] holdingsAfter(GrowingJob job, int changes) throws Exception {
      for (int change = 0; change < changes; change++) {
        job.leave(2);
        job.admit(List.of(job.join(job.config(2))));
        job.work(2);
      }
      job.replaceGroups(Group::shrink);
      Thread.sleep(4_000);
      System.gc();
      try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
        return new long[] {
          Thread.getAllStackTraces().keySet().stream()
              .filter(each -> each.getName().startsWith("weft-"))
              .count(),
          Files.readAllLines(Path.of("/proc/self/maps")).stream()
              .filter(line -> line.contains("memfd:weft"))
              .count(),
          descriptors.count(),
          ManagementFactory.getMemoryPoolMXBeans().stream()
              .filter(pool -> pool.getName().equals("Tenured Gen"))
              .mapToLong(pool -> pool.getUsage().getUsed())
              .sum()
        };
      }
    }
  }
}
