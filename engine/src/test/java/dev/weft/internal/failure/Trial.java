package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.os.UninterruptibleWait;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** One job, one random fault, and the survivors' attempt to go on. A broken promise is an error. */
final class Trial {
  /** A lost message may be one that nobody needed. */
  private static final int MOST_FABRIC_STEPS = 300;

  private static final int STEPS_AFTERWARDS = 3;
  private static final long VICTIM_AWAY_NANOS = 6_000_000_000L;

  /**
   * How a trial went.
   *
   * @param detectionNanos from the fault until the last survivor threw
   * @param named whether every survivor had the victim among its culprits
   * @param recovered whether the survivors formed a group that works
   */
  record Outcome(
      Fault fault, String transport, long detectionNanos, boolean named, boolean recovered) {}

  private final long seed;
  private final Random random;
  private final Fault fault;
  private final String transport;
  private final int size;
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

  Trial(long seed) {
    this.seed = seed;
    random = new Random(new SplittableRandom(seed).nextLong());
    fault = Fault.pick(random);
    List<String> transports = List.of("shm", "tcp", "fabric");
    transport = transports.get(fault.isFabrics() ? 2 : random.nextInt(fault.isSignal() ? 2 : 3));
    size = 2 + random.nextInt(4);
    victim = random.nextInt(size);
    faultStep = random.nextInt(6);
    Profile profile = random.nextBoolean() ? Profile.RC : Profile.UC;
    int cables = 1 + random.nextInt(2);
    fabric = EmulatedFabric.mesh(size, profile, cables);
  }

  @Override
  public String toString() {
    return fault + " of rank " + victim + " of " + size + " on " + transport + ", seed " + seed;
  }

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
    Map<String, String> settings = new HashMap<>(Ranks.patientSettings(traces));
    settings.put("WEFT_RANK", Integer.toString(rank));
    settings.put("WEFT_WORLD_SIZE", Integer.toString(size));
    settings.put("WEFT_COORDINATOR", port.coordinator());
    settings.put("WEFT_TRANSPORT", transport.equals("fabric") ? "auto" : transport);
    if (fault.needsTimeout()) {
      settings.put("WEFT_TIMEOUT", "1s");
      settings.put("WEFT_LIVENESS", "40s");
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
      world.abort();
    } catch (WeftException e) {
      failures.put(rank, e);
      noticed.set(System.nanoTime());
    } catch (IllegalStateException | IllegalArgumentException closedUnderneath) {
      if (rank != victim || (fault != Fault.CLOSE_ARENA && fault != Fault.CLOSE_IN_CALL)) {
        throw closedUnderneath;
      }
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
      case MISMATCH, NEVER_CALL -> {}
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
      throw new AssertionError("the woken rank said: " + woken);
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
      Group next = worlds.get(rank).shrink();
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
      if (!fault.needsTimeout()) {
        throw new AssertionError("rank " + rank + " could not go on", e);
      }
      return false;
    }
  }

  private Outcome judge(boolean recovered) {
    if (successors.size() > 1) {
      throw new AssertionError("two groups: " + successors);
    }
    if (!fault.needsTimeout() && !successors.equals(Set.of(survivors().toString()))) {
      throw new AssertionError("the survivors became " + successors);
    }
    boolean named = true;
    for (WeftException failure : failures.values()) {
      named &= failure.culprits().contains(victim);
      boolean alone = failure.culprits().equals(List.of(victim));
      boolean mayShare = fault == Fault.CLOSE_ARENA || (fault == Fault.MISMATCH && size == 2);
      if (!fault.needsTimeout() && !mayShare && !alone) {
        throw new AssertionError("the wrong ranks were blamed", failure);
      }
    }
    return new Outcome(
        fault, transport, Math.max(0, noticed.get() - struck.get()), named, recovered);
  }
}
