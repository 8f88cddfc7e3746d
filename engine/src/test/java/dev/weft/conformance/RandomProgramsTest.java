package dev.weft.conformance;

import dev.weft.Group;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.Samples.Pair;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.constraints.IntRange;

/**
 * Random programs over overlapping subgroups. All ranks draw the same program from the seed and run
 * their part of it, with delays of their own and with asynchronous calls left in flight.
 */
class RandomProgramsTest {
  private static final int SPLITS = 3;
  private static final int STEPS = 80;
  private static final List<Pair> PAIRS = Samples.everyPair();

  @Property(tries = 12, seed = "20261225", shrinking = ShrinkingMode.OFF)
  void agreeWithTheSerialModel(
      @ForAll Wiring wiring, @ForAll @IntRange(min = 2, max = 7) int size, @ForAll long seed) {
    wiring.ranks(size).run(world -> runProgram(world, wiring.isReproducible(), seed));
  }

  static void runProgram(Group world, boolean reproducible, long seed) {
    SplittableRandom program = new SplittableRandom(seed);
    SplittableRandom own = new SplittableRandom(seed + 1 + world.rank());
    List<Group> groups = new ArrayList<>(List.of(world));
    try (HostMemory memory = new HostMemory(world)) {
      for (int k = 0; k < SPLITS; k++) {
        // A later split may divide an earlier one. The entry is null on a rank that is not in it.
        Group parent = groups.get(program.nextInt(4) == 0 ? k : 0);
        int color = own.nextInt(6) == 0 ? Group.NO_COLOR : own.nextInt(3) / 2;
        groups.add(parent == null ? null : parent.split(color, own.nextInt(3)));
      }
      List<Trial> inFlight = new ArrayList<>();
      for (int step = 0; step < STEPS; step++) {
        Group group = groups.get(program.nextInt(groups.size()));
        long stepSeed = program.nextLong();
        if (own.nextInt(8) == 0) {
          LockSupport.parkNanos(own.nextLong(3_000_000));
        }
        if (group != null) {
          Calls calls =
              new Calls(group, memory, reproducible || Conformance.sharesMemory(group), stepSeed);
          inFlight.add(randomCall(calls, group.size(), new SplittableRandom(~stepSeed)));
        }
        if (own.nextInt(6) == 0 || step == STEPS - 1) {
          inFlight.reversed().forEach(Trial::verify);
          inFlight.clear();
          memory.reset();
        }
      }
      world.barrier();
    } finally {
      groups.stream().skip(1).filter(group -> group != null).forEach(Group::close);
    }
  }

  private static Trial randomCall(Calls calls, int size, SplittableRandom random) {
    Pair pair = PAIRS.get(random.nextInt(PAIRS.size()));
    long bytes = random.nextLong(1L << random.nextInt(1, 20));
    long count = bytes / pair.type().byteSize();
    long[] blocks =
        random.longs(random.nextBoolean() ? 1 : size + 1, 0, bytes / size + 1).toArray();
    int root = random.nextInt(size);
    return switch (random.nextInt(12)) {
      case 0 -> calls.barrier();
      case 1 -> calls.reduce(pair, count, root);
      case 2 ->
          calls.reduceScatter(pair, random.longs(blocks.length, 0, count / size + 1).toArray());
      case 3 -> calls.bucket(pair, random.longs(random.nextInt(6), 0, count / 2 + 1).toArray());
      case 4 -> calls.allGather(blocks);
      case 5 -> calls.allToAll(blocks);
      case 6 -> calls.broadcast(bytes, root);
      case 7 ->
          random.nextBoolean() ? calls.gather(blocks[0], root) : calls.scatter(blocks[0], root);
      case 8 -> calls.shift(bytes, root);
      case 9 -> calls.message(bytes, root % 2);
      default -> calls.allReduce(pair, count);
    };
  }
}
