package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static dev.weft.internal.failure.RankReport.violation;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.Weft;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.failure.RankProgram.Place;
import dev.weft.internal.failure.RankReport.Thrown;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/** One rank, a process, runs out of heap, threads or descriptors. The others are threads. */
final class ExhaustionTrial extends Trial {
  private static final int NOBODY = -1;

  private final VictimPool pool;
  private final ExhaustionPlan plan = ExhaustionPlan.of(seed);
  private final int victim = random.nextInt(size);
  private final String transport = random.nextBoolean() ? "shm" : "tcp";

  /** In a new JVM the error also strikes while classes are loaded and initialized. */
  private final boolean cold = random.nextInt(6) == 0;

  private final String collector = random.nextInt(3) == 0 ? "G1" : "Serial";

  /** A rank that aborts the group meanwhile, so that the victim has a failure to handle. */
  private final int aborter = random.nextInt(6) == 0 ? (victim + 1) % size : NOBODY;

  private volatile VictimPool.Victim process;
  private volatile RankReport victimsReport;

  ExhaustionTrial(long seed, VictimPool pool) {
    super(seed);
    this.pool = pool;
  }

  @Override
  public String toString() {
    return "%s of rank %d of %d on %s, %s%s, %s"
        .formatted(
            fault,
            victim,
            size,
            transport,
            plan,
            aborter == NOBODY ? "" : ", rank " + aborter + " aborts",
            process);
  }

  @Override
  Outcome run(Path traces) throws IOException, ClassNotFoundException {
    process = pool.take(collector, cold);
    boolean sound = false;
    try (ReservedPort port = new ReservedPort()) {
      StringBuilder line = new StringBuilder().append(seed);
      settings(victim, port, traces).forEach((k, v) -> line.append('\t').append(k + '\t' + v));
      process.jvm().tell(line.toString());
      List<Future<RankReport>> others = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        Map<String, String> settings = settings(rank, port, traces);
        if (rank != victim) {
          others.add(start(() -> runRank(settings)));
        }
      }
      String answer = process.jvm().answer();
      if (answer.startsWith("ended")) {
        throw new Violation(Breach.WRONG_ERROR, "the victim " + answer);
      }
      String[] words = answer.split(" ", -1);
      victimsReport = RankReport.decode(words[1]);
      List<RankReport> reports = new ArrayList<>();
      others.forEach(other -> reports.add(result(other)));
      reports.add(victim, victimsReport);
      judge(reports);
      String leaks = process.jvm().tell(ExhaustedRank.FIND_LEAKS).answer();
      if (!leaks.equals("[]")) {
        throw violation(Breach.LEAK, "the victim keeps " + leaks, reports);
      }
      sound = true;
      long detection = RankReport.detectionNanos(reports, Long.parseLong(words[0]));
      return new Outcome(fault, transport, RankReport.anyFailed(reports), detection, true);
    } catch (Violation e) {
      throw new Violation(e.breach, "the victim printed:\n" + process.jvm().output(), e);
    } finally {
      if (sound) {
        pool.giveBack(process, seed);
      } else {
        process.jvm().close();
      }
    }
  }

  @Override
  String abandon() {
    try (PuppetProcess jvm = process.jvm()) {
      return (victimsReport == null ? "" : "the victim is done: " + victimsReport)
          + jvm.threadDump();
    }
  }

  private Map<String, String> settings(int rank, ReservedPort port, Path traces) {
    Map<String, String> settings = commonSettings(rank, traces);
    settings.put("WEFT_COORDINATOR", port.coordinator());
    settings.put("WEFT_TRANSPORT", transport);
    settings.put("WEFT_LIVENESS", "20s");
    return settings;
  }

  private RankReport runRank(Map<String, String> settings) {
    Group world = Weft.init(Config.builder().environment(settings).build());
    try (Arena arena = world.newArena()) {
      RankProgram program =
          new RankProgram(world, seed, arena) {
            @Override
            void beforeStep(int step) {
              if (world.rank() == aborter && step == plan.step() + 2 && !hasShrunk()) {
                world.abort();
              }
            }
          };
      program.run();
      return program.report();
    }
  }

  private void judge(List<RankReport> reports) {
    RankReport.checkSafety(reports);
    List<Thrown> victims = reports.get(victim).errors();
    // The peers of a rank that fails in its own code see only that it closes the group.
    boolean explained = victims.stream().anyMatch(this::isOwnError);
    for (RankReport report : reports) {
      String rank = "rank " + report.rank();
      boolean told = explained;
      for (Thrown error : report.errors()) {
        if (isOwnError(error) || isAbort(error)) {
          continue;
        } else if (error.culprits() == null || error.isIn(Place.CLOSE)) {
          String what = rank + " got " + error.type().getSimpleName() + " in " + error.place();
          throw violation(Breach.WRONG_ERROR, what, reports);
        } else if (!error.culprits().equals(List.of(victim))) {
          throw violation(Breach.INNOCENT_CULPRIT, rank + " blames " + error.culprits(), reports);
        } else if (!told && !error.message().contains(resource())) {
          throw violation(Breach.WRONG_ERROR, rank + " is not told of the " + resource(), reports);
        }
        told = true;
      }
    }
    for (RankReport report : reports) {
      if (report.rank() != victim && !report.finished()) {
        throw violation(Breach.NO_RECOVERY, "rank " + report.rank() + " did not finish", reports);
      }
    }
  }

  private boolean isOwnError(Thrown error) {
    return fault == Fault.HEAP && error.isIn(Place.OWN_CODE) && error.culprits() == null;
  }

  private boolean isAbort(Thrown error) {
    return error.type() == GroupAbortedException.class && error.culprits().equals(List.of(aborter));
  }

  private String resource() {
    return fault == Fault.HEAP ? "heap" : fault == Fault.THREADS ? "thread" : "descriptor";
  }
}
