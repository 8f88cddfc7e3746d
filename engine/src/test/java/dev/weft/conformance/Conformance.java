package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.internal.algorithm.AlgorithmTable;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.Samples.Pair;
import dev.weft.internal.kernel.SerialFold;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * What every rank runs to check a transport or a kind of memory against the serial model. It needs
 * no test framework, and throws {@link AssertionError}. Messages go to neighbours only.
 *
 * {@snippet :
 * LocalRanks.of(3).run(world -> new Conformance(world, Effort.QUICK).run());
 * }
 */
public final class Conformance {
  /** How much to check. Every level calls every method. */
  public enum Effort {
    /** A few dozen calls of up to 70 KB, for many ranks or slow links. */
    SMOKE,
    /** Every type and operator once, and each algorithm with buffers of up to about 1 MiB. */
    QUICK,
    /** Both sides of every threshold up to 1 MiB, and awkward lengths for every type. */
    STANDARD,
    /** Also both sides of the 8 MiB slice, and every type and operator on long buffers. */
    FULL
  }

  private final Group group;
  private final Effort effort;
  private final int size;
  private final List<Pair> pairs = Samples.everyPair();
  private boolean canonical;
  private boolean splits = true;
  private long seed;
  private int turn;
  private Memory memory;
  private Calls calls;

  public Conformance(Group group, Effort effort) {
    this.group = group;
    this.effort = effort;
    this.size = group.size();
    this.seed = size;
    this.canonical = size <= 2 || sharesMemory(group);
  }

  /** One rank of a launched job. Arguments: an effort, then optionally {@code reproducible}. */
  public static void main(String[] args) {
    try (Group world = Weft.init()) {
      new Conformance(world, Effort.valueOf(args[0])).reproducible(args.length > 1).run();
      System.out.println("rank " + world.rank() + " of " + world.size() + " conforms");
    }
  }

  /** Demands the canonical result on any transport. Shared memory must always give it. */
  public Conformance reproducible(boolean reproducible) {
    canonical |= reproducible;
    return this;
  }

  /** For a fabric on which not every subgroup can be formed. */
  public Conformance withoutSplit() {
    splits = false;
    return this;
  }

  /** Picks other data, origins, forms and roots. */
  public Conformance seed(long seed) {
    this.seed = seed;
    return this;
  }

  /** Runs on host memory of every origin. */
  public void run() {
    try (HostMemory host = new HostMemory(group)) {
      run(host);
    }
  }

  public void run(Memory source) {
    memory = source;
    calls = new Calls(group, memory, canonical, seed);
    Collections.shuffle(pairs, new Random(seed));
    check(calls.barrier());
    typesAndOperators();
    for (long bytes : lengths()) {
      collectives(bytes);
    }
    unevenForms(40);
    if (effort != Effort.SMOKE) {
      unevenForms(2 * AlgorithmTable.CHUNK_BYTES + 100);
    }
    if (effort == Effort.FULL) {
      unevenForms(AlgorithmTable.SLICE_BYTES * 5 / 4);
    }
    messages();
    overlappingCalls();
    sameBitsEverywhereAndAgain();
    Conveniences.check(group);
    views();
    if (splits) {
      split();
    }
  }

  static boolean sharesMemory(Group group) {
    return IntStream.range(0, group.size())
        .allMatch(peer -> peer == group.rank() || group.transportTo(peer).equals("shm"));
  }

  static void require(boolean condition, String problem) {
    if (!condition) {
      throw new AssertionError(problem);
    }
  }

  private void typesAndOperators() {
    for (Pair pair : effort == Effort.SMOKE ? pairs.subList(0, 4) : pairs) {
      check(calls.allReduce(pair, 67));
      if (effort.compareTo(Effort.STANDARD) >= 0) {
        long[] awkward = {0, 1, size - 1, size, size + 1, 64 / pair.type().byteSize() - 1};
        for (long count : awkward) {
          check(calls.allReduce(pair, count));
        }
        reductions(pair, 3 * AlgorithmTable.WINDOW_BYTES / 2);
      }
      if (effort == Effort.FULL) {
        reductions(pair, AlgorithmTable.PAIR_BYTES + 1000);
      }
    }
    // Narrow types take other algorithms than the wider ones.
    for (DType narrow :
        List.of(DType.BF16, DType.F16, size % 2 == 0 ? DType.F8_E4M3 : DType.F8_E5M2)) {
      reductions(
          new Pair(narrow, ReduceOp.AVG),
          effort == Effort.SMOKE ? 9000 : AlgorithmTable.PAIR_BYTES + 1000);
    }
  }

  /** The whole size of a call. Rounding to elements and blocks never crosses a threshold. */
  private List<Long> lengths() {
    List<Long> lengths = new ArrayList<>(List.of(0L, 1L));
    if (effort == Effort.SMOKE) {
      lengths.addAll(List.of(AlgorithmTable.TINY_BYTES + 1, AlgorithmTable.SMALL_BYTES + 1));
      return lengths;
    }
    List<Long> thresholds =
        new ArrayList<>(
            List.of(
                AlgorithmTable.TINY_BYTES / Math.max(1, size - 1),
                AlgorithmTable.TINY_BYTES,
                AlgorithmTable.TINY_PAIR_BYTES,
                AlgorithmTable.WINDOW_BYTES,
                AlgorithmTable.SMALL_BYTES,
                AlgorithmTable.PAIR_BYTES,
                AlgorithmTable.MEDIUM_BYTES));
    if (effort != Effort.QUICK) {
      thresholds.addAll(List.of(AlgorithmTable.CHUNK_BYTES, AlgorithmTable.CHUNK_BYTES * size));
    }
    if (effort == Effort.FULL) {
      thresholds.add(AlgorithmTable.SLICE_BYTES);
    }
    for (long threshold : thresholds) {
      lengths.add(threshold + 1);
      if (effort != Effort.QUICK) {
        lengths.addAll(List.of(threshold, threshold - 8L * size));
      }
    }
    return lengths;
  }

  private void collectives(long bytes) {
    long block = Math.ceilDiv(bytes, size);
    reductions(nextPair(), bytes);
    check(calls.allGather(block));
    check(calls.broadcast(bytes, nextRoot()));
    check(calls.gather(block, nextRoot()));
    check(calls.scatter(block, nextRoot()));
    check(calls.allToAll(block));
  }

  private void reductions(Pair pair, long bytes) {
    long count = Math.ceilDiv(bytes, pair.type().byteSize());
    check(calls.allReduce(pair, count));
    check(calls.reduceScatter(pair, Math.ceilDiv(count, size)));
    check(calls.reduce(pair, count, nextRoot()));
  }

  private void unevenForms(long bytes) {
    long block = 2 * bytes / size + 1;
    Pair pair = nextPair();
    long count = block / pair.type().byteSize();
    check(calls.allGather(block, 0, block / 3, 1));
    check(calls.allToAll(block, 0, block / 3, 1, block / 2));
    check(calls.reduceScatter(pair, 1, count, 0, count / 3));
    check(calls.bucket(pair, new long[] {3, 0, bytes / pair.type().byteSize(), 1, 700, count, 5}));
    check(
        calls.bucket(
            nextPair(),
            bytes < 100 ? new long[0] : IntStream.range(0, 60).mapToLong(k -> 13L * k).toArray()));
    long[] blocks = {3, 0, bytes / size + 1, 1, 700, block / 3, 5};
    long[] counts =
        Arrays.stream(blocks).map(each -> Math.ceilDiv(each, pair.type().byteSize())).toArray();
    check(calls.reduceScatterBucket(pair, counts));
    check(calls.allGatherBucket(blocks));
    check(calls.broadcastBucket(new long[] {3, 0, bytes, 1, 700, block, 5}, nextRoot()));
    if (bytes < 100 || effort.compareTo(Effort.STANDARD) >= 0) {
      // Either none, or more small buffers than one packed slice holds.
      long[] small = new long[bytes < 100 ? 0 : 40];
      Arrays.setAll(small, k -> (AlgorithmTable.SMALL_BYTES - 8L * k) / size - 1);
      check(calls.reduceScatterBucket(new Pair(DType.F8_E5M2, ReduceOp.AVG), small));
      check(calls.allGatherBucket(small));
      check(
          calls.broadcastBucket(
              Arrays.stream(small).map(each -> each * size).toArray(), nextRoot()));
    }
  }

  private void messages() {
    long[] lengths =
        switch (effort) {
          case SMOKE -> new long[] {0, 33, 20_000};
          case QUICK -> new long[] {0, 1, 33, 4096, 70_000, 600_000};
          case STANDARD ->
              new long[] {0, 1, 31, 32, 33, 4095, 4096, 16_383, 16_384, 65_536, 131_073, 600_000};
          case FULL ->
              new long[] {0, 1, 32, 33, 4097, 16_384, 600_000, AlgorithmTable.SLICE_BYTES + 1};
        };
    for (long bytes : lengths) {
      check(calls.message(bytes, 0));
      check(calls.message(bytes, 1));
      check(calls.shift(bytes, turn++ % 2 == 0 ? 1 : -1));
    }
    check(calls.shift(100, 0));
  }

  /** Several calls in flight at once, awaited backwards. */
  private void overlappingCalls() {
    List<Trial> trials = new ArrayList<>();
    for (int k = 0; k < (effort == Effort.SMOKE ? 1 : 4); k++) {
      trials.add(calls.allReduce(nextPair(), 1 + 3000L * k));
      trials.add(calls.broadcast(20_000, nextRoot()));
      trials.add(calls.barrier());
      trials.add(calls.allGather(100));
    }
    trials.reversed().forEach(Trial::verify);
    memory.reset();
  }

  /** Where the order is free and sums round, the bits must not depend on rank, run or origin. */
  private void sameBitsEverywhereAndAgain() {
    for (int count : effort == Effort.SMOKE ? new int[] {300} : new int[] {300, 5000, 70_000}) {
      Pair pair = new Pair(count == 5000 ? DType.BF16 : DType.F32, ReduceOp.SUM);
      Model model = new Model(size, true, seed);
      byte[] mine = model.input(pair, group.rank(), count);
      byte[] first = null;
      for (int run = 0; run < 3; run++) {
        MemorySegment data =
            memory.allocate(pair.type(), mine.length, run * (group.rank() + 1), false);
        memory.write(data, mine);
        group.allReduce(data, pair.type(), pair.op());
        byte[] result = memory.read(data);
        require(
            first == null || Arrays.equals(first, result),
            pair + " x " + count + " differs on a rerun");
        first = result;
        memory.reset();
      }
      long digest = Arrays.hashCode(first);
      require(
          group.allReduce(digest, ReduceOp.MAX) == digest,
          pair + " x " + count + " differs among ranks");
      int width = pair.type().byteSize();
      double got = SerialFold.value(pair.type(), SerialFold.read(first, 0, width));
      double serial =
          SerialFold.value(pair.type(), SerialFold.read(model.reduced(pair, 1), 0, width));
      require(
          Math.abs(got - serial) <= 0.01 * size, pair + " gave " + got + ", far from " + serial);
    }
  }

  /** Each rank has a timeout of its own, and calls through views keep the group's one order. */
  private void views() {
    Group view = group.labelled("conformance").withTimeout(Duration.ofHours(1L + group.rank()));
    Calls viewed = new Calls(view, memory, canonical, seed);
    List<Trial> trials =
        List.of(
            viewed.allReduce(nextPair(), 2),
            calls.barrier(),
            viewed.allReduce(nextPair(), 20_000),
            viewed.allGather(3, 0, 1),
            viewed.allToAll(5, 0, 2),
            viewed.broadcastBucket(new long[] {3, 20_000}, nextRoot()),
            viewed.shift(100, 1));
    trials.forEach(Trial::verify);
    memory.reset();
  }

  /** Colors by parity, with reversed and tied keys, and with one rank left out. */
  private void split() {
    int out = size > 2 ? 1 : -1;
    int rank = group.rank();
    List<Integer> members =
        IntStream.range(0, size)
            .filter(k -> k != out && k % 2 == rank % 2)
            .boxed()
            .sorted(Comparator.comparing(k -> -k / 4))
            .toList();
    try (Group part = group.split(rank == out ? Group.NO_COLOR : rank % 2, -rank / 4)) {
      require((part == null) == (rank == out), "split gave the wrong rank no group");
      if (part != null) {
        require(
            part.rank() == members.indexOf(rank) && part.size() == members.size(),
            "split gave rank " + rank + " the wrong place");
        require(
            part.worldRanks().equals(members.stream().map(group.worldRanks()::get).toList()),
            "split has the members " + part.worldRanks());
        Calls inPart = new Calls(part, memory, canonical || sharesMemory(part), seed);
        check(inPart.allReduce(pairs.getFirst(), 20_000));
        check(inPart.allGather(10));
        check(inPart.shift(10, 1));
      }
      check(calls.allReduce(nextPair(), 5));
    }
    check(calls.barrier());
  }

  private void check(Trial trial) {
    trial.verify();
    memory.reset();
  }

  private Pair nextPair() {
    return pairs.get(turn++ % pairs.size());
  }

  private int nextRoot() {
    return new Random(seed + 1009L * turn++).nextInt(size);
  }
}
