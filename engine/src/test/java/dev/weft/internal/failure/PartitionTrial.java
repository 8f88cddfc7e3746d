package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static dev.weft.internal.failure.RankReport.violation;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.internal.failure.RankProgram.Place;
import dev.weft.internal.failure.RankReport.Thrown;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** A firewall comes between two hosts, whose ranks are threads in two network namespaces. */
final class PartitionTrial extends Trial {
  private static final String LIVENESS = "3s";

  /** When the minority calls shrink(). */
  private enum Minority {
    AT_ONCE,
    WHILE_THE_MAJORITY_RUNS,
    AFTER_THE_MAJORITY_CLOSED
  }

  private final int[] hostOf = new int[size];
  private final List<Integer> majority;
  private final Firewall firewall = Firewall.random(fault, random);
  private final String transport = random.nextBoolean() ? "auto" : "tcp";
  private final boolean tcpGivesUp = random.nextBoolean();
  private final int faultStep = random.nextInt(6);
  private final Minority minority = Minority.values()[Math.max(0, random.nextInt(4) - 1)];

  private final boolean heals = fault == Fault.HEALED_PARTITION;

  /** Before any rank has noticed, or while they decide. Otherwise it heals for a late minority. */
  private final boolean healsEarly = heals && minority == Minority.AT_ONCE;

  private final int cutMillis = random.nextInt(random.nextBoolean() ? 300 : 5_000);
  private final AtomicInteger working = new AtomicInteger();
  private final AtomicInteger majorityDone = new AtomicInteger();
  private final AtomicInteger minorityDone = new AtomicInteger();
  private volatile boolean minorityMayShrink = minority == Minority.AT_ONCE;
  private volatile boolean over;

  PartitionTrial(long seed) {
    super(seed);
    int subset = 1 + random.nextInt((1 << (size - 1)) - 1);
    for (int rank = 1; rank < size; rank++) {
      hostOf[rank] = (subset >> (rank - 1)) & 1;
    }
    majority = 2 * ranksOn(0).size() >= size ? ranksOn(0) : ranksOn(1);
  }

  private List<Integer> ranksOn(int host) {
    return IntStream.range(0, size).filter(rank -> hostOf[rank] == host).boxed().toList();
  }

  @Override
  public String toString() {
    return "%s between %s and %s on %s, %s%s, %s"
        .formatted(
            fault,
            ranksOn(0),
            ranksOn(1),
            transport,
            firewall,
            tcpGivesUp ? ", TCP gives up early" : "",
            healsEarly ? "for " + cutMillis + " ms" : "the minority shrinks " + minority);
  }

  @Override
  Outcome run(Path traces) throws IOException, InterruptedException {
    try (TwoHosts hosts = new TwoHosts()) {
      if (tcpGivesUp) {
        hosts.makeTcpGiveUpEarly();
      }
      Future<List<RankReport>> ranks =
          start(() -> inParallel(size, rank -> () -> runRank(rank, hosts, traces)));
      await("the job runs", () -> working.get() == size || ranks.isDone());
      firewall.raise(hosts);
      long struck = System.nanoTime();
      if (healsEarly) {
        Thread.sleep(cutMillis);
      } else if (!minorityMayShrink) {
        await(
            "the majority is done", () -> majorityDone.get() == majority.size() || ranks.isDone());
      }
      if (heals) {
        firewall.remove(hosts);
        over = true;
      }
      minorityMayShrink = true;
      List<RankReport> reports = result(ranks);
      judge(reports);
      return new Outcome(
          fault,
          transport.equals("tcp") ? "tcp" : "shm and tcp",
          RankReport.anyFailed(reports),
          RankReport.detectionNanos(reports, struck),
          true);
    } finally {
      over = true;
      minorityMayShrink = true;
    }
  }

  private RankReport runRank(int rank, TwoHosts hosts, Path traces) {
    hosts.moveThreadTo(hostOf[rank]);
    Map<String, String> settings = commonSettings(rank, traces);
    settings.putAll(TwoHosts.settings(hostOf[rank]));
    settings.put("WEFT_TRANSPORT", transport);
    settings.put("WEFT_LIVENESS", LIVENESS);
    Group world = Weft.init(Config.builder().environment(settings).build());
    try (Arena arena = world.newArena()) {
      Member program = new Member(world, arena);
      program.run();
      if (program.inMajority && minority == Minority.AFTER_THE_MAJORITY_CLOSED) {
        majorityDone.incrementAndGet();
      }
      return program.report();
    }
  }

  private final class Member extends RankProgram {
    private final boolean inMajority;

    Member(Group world, Arena arena) {
      super(world, seed, arena);
      inMajority = majority.contains(world.rank());
    }

    @Override
    void beforeStep(int step) {
      if (step == faultStep && !hasShrunk()) {
        working.incrementAndGet();
      }
    }

    @Override
    boolean wantsMoreSteps() {
      return !over && !hasShrunk();
    }

    @Override
    boolean beforeShrink() {
      await("the minority may shrink", () -> inMajority || minorityMayShrink);
      return true;
    }

    @Override
    void beforeClose() {
      if (!inMajority) {
        minorityDone.incrementAndGet();
      } else if (minority == Minority.WHILE_THE_MAJORITY_RUNS) {
        majorityDone.incrementAndGet();
        await("the minority is done", () -> minorityDone.get() == size - majority.size());
      }
    }
  }

  private void judge(List<RankReport> reports) {
    RankReport.checkSafety(reports);
    for (RankReport report : reports) {
      for (Thrown error : report.errors()) {
        if (error.culprits() == null) {
          throw violation(Breach.WRONG_ERROR, "no WeftException on rank " + report.rank(), reports);
        } else if (!isFair(report.rank(), error)) {
          String what = "rank " + report.rank() + " blames " + error.culprits();
          throw violation(Breach.INNOCENT_CULPRIT, what, reports);
        }
      }
    }
    // After an early healing either side may be the one that is left out.
    boolean recovered =
        healsEarly
            ? reports.stream().anyMatch(RankReport::finished)
            : majority.stream()
                .map(reports::get)
                .allMatch(r -> r.finished() && r.successors().getLast().equals(majority));
    if (!recovered) {
      throw violation(Breach.NO_RECOVERY, "the majority is " + majority, reports);
    }
  }

  /** A rank blames the other host, unless that host's own verdict can reach it. */
  private boolean isFair(int rank, Thrown error) {
    List<Integer> culprits = error.culprits();
    long across = culprits.stream().filter(other -> hostOf[other] != hostOf[rank]).count();
    if (culprits.isEmpty() || across == culprits.size()) {
      return !culprits.isEmpty();
    } else if (across == 0) {
      return error.isIn(Place.SHRINK)
          ? culprits.equals(List.of(rank)) && error.message().contains("evicted")
          : heals || firewall.letsReach(hostOf[rank]);
    }
    // A link that was reset is named by both its ends, once they can talk again.
    return heals && culprits.size() == 2;
  }
}
