package dev.weft.train;

import static dev.weft.train.ChurnProcesses.order;
import static dev.weft.train.ChurnProcesses.signal;

import dev.weft.train.ChurnProcesses.Rank;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * Kills, stops, cuts off and starts the ranks of one elastic job, at random. Faults come in bursts
 * of one or two, which its two copies of the sharded state must survive, and the next burst follows
 * the next commit. The seed fixes the faults, but not the scheduling.
 */
final class ChurnRun {
  enum Event {
    KILL,
    /** The rank halts as soon as one of its next few calls has returned, as within a commit. */
    KILL_AFTER_A_CALL,
    KILL_TWO,
    TERMINATE,
    STOP,
    PARTITION,
    JOIN
  }

  /** It is never killed, so that what it holds has time to grow. */
  private static final int VETERAN = 2;

  private static final Duration LIVENESS = Duration.ofSeconds(1);
  private static final Duration STALL = Duration.ofSeconds(5);
  private static final Duration HANG = Duration.ofMinutes(2);
  private static final List<String> VERDICTS =
      List.of("drop", "drop", "reject", "tcp flags & rst == 0 reject with tcp reset");

  private final ChurnProcesses job;
  private final Random random;
  private final Map<Event, Integer> counts = new EnumMap<>(Event.class);
  private int events;
  private int duringAdmissions;
  private int onRankZero;

  private ChurnRun(ChurnProcesses job, long seed) {
    this.job = job;
    random = new Random(seed);
  }

  /** Returns a report, or throws if a promise is broken. */
  static String run(Path folder, long seed, int events) throws IOException, InterruptedException {
    try (ChurnProcesses job = new ChurnProcesses(folder, LIVENESS, events > 30)) {
      return new ChurnRun(job, seed).run(events);
    }
  }

  private String run(int total) throws IOException, InterruptedException {
    long start = System.nanoTime();
    fill(ChurnProcesses.RANKS);
    awaitCommit();
    long[] early = null;
    while (events < total) {
      int before = events;
      burst();
      awaitCommit();
      if (early == null && events >= Math.min(total / 2, 30)) {
        early = holdingsAtFullSize(null);
      }
      if (events / 100 > before / 100) {
        System.out.println(events + " events after " + secondsSince(start) + " s");
      }
    }
    long[] late = holdingsAtFullSize(early);
    String end = finish();
    return """
    %s events in %s s: %s
    %s hit an admission, and %s hit rank 0. Evicted ranks came back %s times.
    The %s commits form one branch, and all %s members have the same steps and bits: %s
    Threads, mappings and descriptors of the oldest rank: %s early, and %s at the end"""
        .formatted(
            events,
            secondsSince(start),
            counts,
            duringAdmissions,
            onRankZero,
            job.returns,
            job.history.commits(),
            ChurnProcesses.SLOTS,
            end,
            Arrays.toString(early),
            Arrays.toString(late));
  }

  private void burst() throws IOException, InterruptedException {
    Thread.sleep(random.nextInt(40));
    int size = job.running.size();
    if (size < ChurnProcesses.SLOTS && (size == ChurnRank.LEAST_SIZE || random.nextInt(5) < 2)) {
      long admissions = job.admissions;
      int slot = pick(vacant());
      join(slot);
      if (random.nextBoolean()) {
        boolean hit = job.await(STALL, () -> job.admissions > admissions);
        duringAdmissions += hit ? 1 : 0;
        Thread.sleep(random.nextInt(1 << random.nextInt(2, 9)));
        fault(random.nextInt(3) == 0 ? slot : pick(mortal()), true);
      }
    } else {
      fault(pick(mortal()), true);
    }
    while (job.running.size() < ChurnRank.LEAST_SIZE) {
      join(pick(vacant()));
    }
  }

  private void fault(int slot, boolean mayAddAnother) throws IOException, InterruptedException {
    int dice = random.nextInt(mayAddAnother ? 20 : 9);
    if (dice < 5) {
      kill(slot);
    } else if (dice < 9) {
      count(Event.KILL_AFTER_A_CALL, slot);
      Rank rank = job.remove(slot);
      order(rank, Integer.toString(random.nextInt(1, 12)));
      awaitEnd(rank, ChurnRank.KILLED);
    } else if (dice < 11) {
      int other = pick(mortal().stream().filter(each -> each != slot).toList());
      count(Event.KILL_TWO, Math.min(slot, other));
      List<Rank> both = List.of(job.remove(slot), job.remove(other));
      both.forEach(rank -> rank.process.toHandle().destroyForcibly());
      awaitEnd(both.getFirst(), ChurnRank.KILLED);
      awaitEnd(both.getLast(), ChurnRank.KILLED);
    } else if (dice < 12) {
      kill(slot);
      Thread.sleep(random.nextInt(30));
      fault(pick(mortal()), false);
    } else if (dice < 14) {
      count(Event.TERMINATE, slot);
      Rank rank = job.remove(slot);
      rank.process.toHandle().destroy();
      awaitEnd(rank, 143);
    } else if (dice < 17) {
      int stopped = random.nextInt(4) == 0 ? VETERAN : slot;
      count(Event.STOP, stopped);
      signal(job.running.get(stopped), "STOP");
      Thread.sleep(outage());
      signal(job.running.get(stopped), "CONT");
    } else {
      partition();
    }
  }

  private void kill(int slot) throws InterruptedException {
    count(Event.KILL, slot);
    Rank rank = job.remove(slot);
    rank.process.toHandle().destroyForcibly();
    awaitEnd(rank, ChurnRank.KILLED);
  }

  private void partition() throws InterruptedException {
    int host = random.nextInt(2);
    String verdict = VERDICTS.get(random.nextInt(VERDICTS.size()));
    int ways = random.nextInt(4);
    String chain =
        "add chain ip cut %1$s { type filter hook %1$s priority 0; };"
            + " add rule ip cut %1$s %2$s cable meta l4proto tcp %3$s;";
    String rules =
        (ways == 0 ? "" : chain.formatted("input", "iifname", verdict))
            + (ways == 1 ? "" : chain.formatted("output", "oifname", verdict));
    count(Event.PARTITION, -1);
    job.note("host " + host + ", ways " + ways + ": " + verdict);
    job.hosts.run(host, "nft 'add table ip cut;" + rules + "'");
    Thread.sleep(outage());
    job.hosts.run(host, "nft delete table ip cut");
    job.note("the partition is over");
  }

  /** About half are long enough for an eviction. */
  private long outage() {
    return random.nextLong(LIVENESS.toMillis() * 5 / 2);
  }

  private void join(int slot) throws IOException {
    count(Event.JOIN, slot);
    job.start(slot);
  }

  private void fill(int slots) throws IOException {
    for (int slot : vacant()) {
      if (slot < slots) {
        job.note("starting slot " + slot);
        job.start(slot);
      }
    }
  }

  private void count(Event event, int slot) {
    job.note(++events + ": " + event + " " + slot + " of " + job.running.keySet());
    counts.merge(event, 1, Integer::sum);
    onRankZero += slot == 0 && event != Event.JOIN ? 1 : 0;
  }

  /** It waits for two, since the first may have been made before the burst. */
  private void awaitCommit() throws IOException, InterruptedException {
    for (int round = 0; round < 2; round++) {
      long since = System.nanoTime();
      BooleanSupplier committed =
          () ->
              job.running.values().stream().filter(rank -> rank.commitTime > since).count()
                  >= ChurnRank.LEAST_SIZE;
      if (!job.await(STALL, committed)) {
        // A job that has lost its majority starts again, which takes all its ranks.
        fill(ChurnProcesses.RANKS);
        require("a commit", committed);
      }
    }
  }

  /** A rank that is no member makes no calls, and may have none to wait for. */
  private void awaitEnd(Rank rank, int status) throws InterruptedException {
    if (!job.await(STALL, () -> !rank.process.isAlive())) {
      rank.process.toHandle().destroyForcibly();
      rank.process.waitFor();
    } else if (rank.process.exitValue() != status) {
      throw job.failure("a rank ended with " + rank.process.exitValue() + ", not " + status);
    }
  }

  /**
   * What an old epoch holds is freed in the background, so a count that is too high is repeated.
   */
  private long[] holdingsAtFullSize(long[] most) throws IOException, InterruptedException {
    fill(ChurnProcesses.SLOTS);
    Rank veteran = job.running.get(VETERAN);
    for (long start = System.nanoTime(); ; ) {
      awaitFullSize();
      Thread.sleep(500);
      veteran.holdings = null;
      order(veteran, "count");
      require("a count", () -> veteran.holdings != null);
      long[] now = veteran.holdings;
      if (most == null || IntStream.range(0, 3).allMatch(i -> now[i] <= most[i] + 4)) {
        return now;
      } else if (secondsSince(start) > 30) {
        throw job.failure(Arrays.toString(most) + " have grown to " + Arrays.toString(now));
      }
    }
  }

  private void awaitFullSize() throws InterruptedException {
    long since = System.nanoTime();
    require(
        "all ranks",
        () ->
            job.running.values().stream()
                .allMatch(rank -> rank.commitTime > since && rank.size == ChurnProcesses.SLOTS));
  }

  private String finish() throws IOException, InterruptedException {
    awaitFullSize();
    List<Rank> all = List.copyOf(job.running.values());
    all.forEach(rank -> rank.mayEnd = true);
    order(all.getFirst(), "stop");
    require("the end", () -> all.stream().allMatch(r -> r.end != null && !r.process.isAlive()));
    String end = all.getFirst().end;
    if (!all.stream().allMatch(rank -> rank.end.equals(end) && rank.process.exitValue() == 0)) {
      throw job.failure("the ranks have ended differently");
    }
    return end.substring("end ".length());
  }

  private void require(String what, BooleanSupplier condition) throws InterruptedException {
    if (!job.await(HANG, condition)) {
      throw job.failure("waited in vain for " + what);
    }
  }

  private List<Integer> vacant() {
    return IntStream.range(0, ChurnProcesses.SLOTS)
        .filter(slot -> !job.running.containsKey(slot))
        .boxed()
        .toList();
  }

  private List<Integer> mortal() {
    return job.running.keySet().stream().filter(slot -> slot != VETERAN).toList();
  }

  private int pick(List<Integer> slots) {
    return slots.get(random.nextInt(slots.size()));
  }

  private static long secondsSince(long start) {
    return Duration.ofNanos(System.nanoTime() - start).toSeconds();
  }
}
