package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.os.UninterruptibleWait;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** A rank gives up, errs, stops or dies, or the emulated fabric fails under it. */
final class DisruptionTrial extends Trial {
  /** A lost message may be one that nobody needed. */
  private static final int MOST_FABRIC_STEPS = 300;

  private static final int STEPS_AFTERWARDS = 3;
  private static final long VICTIM_AWAY_NANOS = 10_000_000_000L;

  private final String transport;
  private final int victim;
  private final int faultStep;
  private final EmulatedFabric fabric;
  private final Map<Integer, Group> worlds = new ConcurrentHashMap<>();
  private final Map<Integer, Arena> arenas = new ConcurrentHashMap<>();
  private final Map<Integer, WeftException> failures = new ConcurrentHashMap<>();
  private final Set<String> successors = ConcurrentHashMap.newKeySet();
  private final Queue<Group> opened = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<Thread> due = new CompletableFuture<>();
  private final AtomicLong struck = new AtomicLong();
  private final AtomicLong noticed = new AtomicLong();
  private volatile boolean gaveUp;

  DisruptionTrial(long seed) {
    super(seed);
    List<String> transports = List.of("shm", "tcp", "fabric");
    transport = transports.get(fault.isFabrics() ? 2 : random.nextInt(fault.isSignal() ? 2 : 3));
    victim = random.nextInt(size);
    faultStep = random.nextInt(6);
    Profile profile = random.nextBoolean() ? Profile.RC : Profile.UC;
    int cables = 1 + random.nextInt(2);
    fabric = EmulatedFabric.mesh(size, profile, cables);
  }

  @Override
  public String toString() {
    return fault + " of rank " + victim + " of " + size + " on " + transport;
  }

  @Override
  Outcome run(Path traces) {
    List<Integer> local =
        IntStream.range(0, size).filter(r -> r != victim || !fault.isSignal()).boxed().toList();
    try (ReservedPort port = new ReservedPort();
        PuppetProcess process =
            fault.isSignal()
                ? new PuppetProcess(List.of(), settings(victim, port, traces))
                : null) {
      inParallel(local.size(), i -> () -> join(local.get(i), settings(local.get(i), port, traces)));
      if (process != null) {
        process.tell("work " + seed + " " + Long.MAX_VALUE).answer();
      }
      List<Future<Boolean>> ranks = new ArrayList<>();
      local.forEach(rank -> ranks.add(start(() -> work(rank))));
      strike(result(due), process);
      ranks.forEach(rank -> result(rank));
      boolean recovered = recover(process);
      return judge(recovered);
    } finally {
      opened.forEach(Group::close);
      arenas.values().forEach(Puppet::closeWhenFree);
    }
  }

  private Map<String, String> settings(int rank, ReservedPort port, Path traces) {
    Map<String, String> settings = commonSettings(rank, traces);
    settings.put("WEFT_COORDINATOR", port.coordinator());
    settings.put("WEFT_TRANSPORT", transport.equals("fabric") ? "auto" : transport);
    if (fault.needsTimeout()) {
      settings.put("WEFT_TIMEOUT", "2s");
      // A fortieth of this is the time for an answer, which should be no shorter.
      settings.put("WEFT_LIVENESS", "80s");
    }
    return settings;
  }

  private Group join(int rank, Map<String, String> settings) {
    Config config = Config.builder().environment(settings).build();
    Group world = transport.equals("fabric") ? fabric.join(config) : Weft.init(config);
    opened.add(world);
    worlds.put(rank, world);
    arenas.put(rank, (seed + rank) % 4 == 0 ? Arena.ofShared() : world.newArena());
    return world;
  }

  /** Makes calls until one fails. */
  private boolean work(int rank) {
    Group world = worlds.get(rank);
    boolean sounds = rank == (fault.isSignal() ? (victim + 1) % size : victim);
    try {
      Workload workload = new Workload(world, seed, arenas.get(rank));
      for (int step = 0; !fault.isFabrics() || step < MOST_FABRIC_STEPS; step++) {
        if (step == faultStep && sounds) {
          struck.set(System.nanoTime());
          due.complete(Thread.currentThread());
          if (fault == Fault.LEAVE || fault == Fault.NEVER_CALL) {
            return true;
          }
        }
        if (step == faultStep && fault == Fault.MISMATCH) {
          world.allReduce(new float[rank == victim ? 9 : 8], ReduceOp.SUM);
        }
        workload.step();
      }
      gaveUp = true;
      world.abort();
    } catch (WeftException e) {
      failures.put(rank, e);
      noticed.set(System.nanoTime());
    } catch (IllegalStateException | IllegalArgumentException closedUnderneath) {
      if (rank != victim || (fault != Fault.CLOSE_ARENA && fault != Fault.CLOSE_IN_CALL)) {
        throw closedUnderneath;
      }
      gaveUp = true;
      world.abort();
    } finally {
      if (sounds) {
        due.complete(Thread.currentThread());
      }
    }
    return true;
  }

  private void strike(Thread caller, PuppetProcess process) {
    LockSupport.parkNanos(random.nextInt(3_000_000));
    if (fault != Fault.MISMATCH && fault != Fault.NEVER_CALL) {
      struck.set(System.nanoTime());
    }
    int next = (victim + 1) % size;
    switch (fault) {
      case ABORT -> worlds.get(victim).abort();
      case INTERRUPT -> caller.interrupt();
      case CLOSE_IN_CALL, LEAVE -> worlds.get(victim).close();
      case CLOSE_ARENA -> Puppet.closeWhenFree(arenas.get(victim));
      case LOSE_MESSAGE -> fabric.dropMessage(victim, next, random.nextInt(8));
      case FAIL_COMPLETION -> fabric.failCompletion(victim, random.nextInt(8), 12);
      case UNPLUG -> fabric.unplug(victim, next);
      case SIGKILL -> process.kill();
      case SIGSTOP -> process.stop();
      default -> {}
    }
  }

  private boolean recover(PuppetProcess process) {
    List<Integer> survivors = survivors();
    Future<List<Boolean>> well =
        start(() -> inParallel(survivors.size(), i -> () -> goOn(survivors.get(i))));
    if (fault == Fault.NEVER_CALL || fault == Fault.SIGSTOP) {
      // The victim comes back, as a rule too late, and must not found a second group.
      UninterruptibleWait.await(well, VICTIM_AWAY_NANOS);
      if (process == null) {
        result(start(() -> goOn(victim)));
      } else {
        wake(process);
      }
    }
    return !result(well).contains(false);
  }

  private void wake(PuppetProcess process) {
    process.resume();
    String woken = process.answer();
    if (!woken.matches("\\w+Exception \\[.*")) {
      throw new Violation(Breach.WRONG_ERROR, "the woken rank said: " + woken);
    }
    String outcome = process.tell("shrink").answer();
    if (outcome.startsWith("ok ")) {
      successors.add(outcome.substring("ok ".length()));
      process.tell("work " + (seed + 1) + " " + STEPS_AFTERWARDS).answer();
    }
  }

  private List<Integer> survivors() {
    return IntStream.range(0, size)
        .filter(r -> r != victim || !fault.removesVictim())
        .boxed()
        .toList();
  }

  private boolean goOn(int rank) {
    try {
      // Only a fault of the fabric can still strike, and need the short timeout.
      Group world = worlds.get(rank);
      Group next = (fault.isFabrics() ? world : world.withTimeout(Duration.ofHours(1))).shrink();
      opened.add(next);
      successors.add(next.worldRanks().toString());
      try (Arena arena = next.newArena()) {
        Workload workload = new Workload(next, seed + 1, arena);
        for (int step = 0; step < STEPS_AFTERWARDS; step++) {
          workload.step();
        }
      }
      return true;
    } catch (WeftException e) {
      if (!fault.isFabrics() && survivors().contains(rank) && !isStalemate()) {
        throw new Violation(Breach.NO_RECOVERY, "rank " + rank + " could not go on", e);
      }
      return false;
    }
  }

  /** Of two ranks, the second cannot go on while the first may be alive. */
  private boolean isStalemate() {
    return fault.needsTimeout() && size == 2 && victim == 0;
  }

  private Outcome judge(boolean recovered) {
    if (successors.size() > 1) {
      throw new Violation(Breach.SECOND_GROUP, successors.toString());
    }
    if (!fault.needsTimeout() && !successors.equals(Set.of(survivors().toString()))) {
      throw new Violation(Breach.NO_RECOVERY, "the survivors became " + successors);
    }
    failures.forEach(
        (rank, failure) -> {
          if (!isFair(failure)) {
            String what = "rank " + rank + " blames " + failure.culprits();
            throw new Violation(Breach.INNOCENT_CULPRIT, what, failure);
          }
        });
    long detection = Math.max(0, noticed.get() - struck.get());
    return new Outcome(fault, transport, !failures.isEmpty(), detection, recovered);
  }

  /** A link is named by its two ends, and so is a disagreement of two ranks. */
  private boolean isFair(WeftException failure) {
    List<Integer> culprits = failure.culprits();
    if (culprits.equals(List.of(victim))) {
      return true;
    } else if (fault.isFabrics() && failure instanceof GroupAbortedException) {
      return gaveUp;
    }
    boolean pair = culprits.size() == 2 && culprits.contains(victim);
    return switch (fault) {
      case LOSE_MESSAGE, UNPLUG -> pair && culprits.contains((victim + 1) % size);
      case FAIL_COMPLETION -> pair;
      case MISMATCH -> pair && size == 2;
      default -> false;
    };
  }
}
