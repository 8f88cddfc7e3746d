package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Starts each kind of call with modelled data. Every rank must use it in the same order. */
final class Calls {
  private final Group group;
  private final Memory memory;
  private final boolean canonical;
  private final SplittableRandom seeds;
  private final int rank;
  private final int size;

  Calls(Group group, Memory memory, boolean canonical, long seed) {
    this.group = group;
    this.memory = memory;
    this.canonical = canonical;
    this.seeds = new SplittableRandom(seed);
    this.rank = group.rank();
    this.size = group.size();
  }

  Trial barrier() {
    return trial("barrier").start(group::barrier, group::barrierAsync);
  }

  Trial allReduce(Pair pair, long count) {
    Trial trial = trial(pair.type(), "allReduce " + pair + " x " + count);
    byte[] mine = trial.model.input(pair, rank, count);
    byte[] result = trial.model.reduced(pair, count);
    DType type = pair.type();
    ReduceOp op = pair.op();
    if (trial.inPlace && count % 2 == 0) {
      MemorySegment data = trial.buffer(mine, result);
      return trial.start(
          () -> group.allReduce(data, type, op), () -> group.allReduceAsync(data, type, op));
    }
    MemorySegment out = trial.inPlace ? trial.buffer(mine, result) : trial.output(result);
    MemorySegment in = trial.inPlace ? out.asReadOnly() : trial.input(mine);
    return trial.start(
        () -> group.allReduce(in, out, type, op), () -> group.allReduceAsync(in, out, type, op));
  }

  Trial bucket(Pair pair, long[] counts) {
    Trial trial = trial(pair.type(), "bucket " + pair + " x " + Arrays.toString(counts));
    long total = sum(counts, counts.length);
    byte[] mine = trial.model.input(pair, rank, total);
    byte[] result = trial.model.reduced(pair, total);
    List<MemorySegment> bucket = new ArrayList<>();
    int width = pair.type().byteSize();
    for (int k = 0; k < counts.length; k++) {
      long at = sum(counts, k) * width;
      bucket.add(
          trial.buffer(part(mine, at, counts[k] * width), part(result, at, counts[k] * width)));
    }
    return trial.start(
        () -> group.allReduce(bucket, pair.type(), pair.op()),
        () -> group.allReduceAsync(bucket, pair.type(), pair.op()));
  }

  Trial reduceScatterBucket(Pair pair, long[] counts) {
    Trial trial =
        trial(pair.type(), "reduceScatter bucket " + pair + " x " + Arrays.toString(counts));
    long total = size * sum(counts, counts.length);
    byte[] inputs = trial.model.input(pair, rank, total);
    byte[] results = trial.model.reduced(pair, total);
    List<MemorySegment> in = new ArrayList<>();
    List<MemorySegment> out = new ArrayList<>();
    for (int k = 0; k < counts.length; k++) {
      long block = counts[k] * pair.type().byteSize();
      long at = size * sum(counts, k) * pair.type().byteSize();
      byte[] mine = part(inputs, at, size * block);
      byte[] result = part(results, at + rank * block, block);
      boolean inPlace = trial.inPlace && k % 3 != 2;
      in.add(inPlace ? trial.buffer(mine, with(mine, rank * block, result)) : trial.input(mine));
      out.add(inPlace ? in.getLast().asSlice(rank * block, block) : trial.output(result));
    }
    return trial.start(
        () -> group.reduceScatter(in, out, pair.type(), pair.op()),
        () -> group.reduceScatterAsync(in, out, pair.type(), pair.op()));
  }

  Trial allGatherBucket(long[] bytes) {
    Trial trial = trial("allGather bucket " + Arrays.toString(bytes));
    List<MemorySegment> in = new ArrayList<>();
    List<MemorySegment> out = new ArrayList<>();
    for (int k = 0; k < bytes.length; k++) {
      MemorySegment[] buffers = gathering(trial, perRank(bytes[k]), k);
      in.add(buffers[0]);
      out.add(buffers[1]);
    }
    return trial.start(() -> group.allGather(in, out), () -> group.allGatherAsync(in, out));
  }

  Trial broadcastBucket(long[] bytes, int root) {
    Trial trial = trial("broadcast bucket " + Arrays.toString(bytes) + " from " + root);
    List<MemorySegment> bucket = new ArrayList<>();
    for (int k = 0; k < bytes.length; k++) {
      byte[] sent = trial.model.block(root, k, bytes[k]);
      bucket.add(rank == root ? trial.input(sent) : trial.output(sent));
    }
    return trial.start(
        () -> group.broadcast(bucket, root), () -> group.broadcastAsync(bucket, root));
  }

  /** Takes the even form if {@code counts} has one entry, and so do the other uneven calls. */
  Trial reduceScatter(Pair pair, long... counts) {
    Trial trial = trial(pair.type(), "reduceScatter " + pair + " x " + Arrays.toString(counts));
    long[] each = perRank(counts);
    DType type = pair.type();
    ReduceOp op = pair.op();
    long at = sum(each, rank) * type.byteSize();
    byte[] mine = trial.model.input(pair, rank, sum(each, size));
    byte[] result =
        part(trial.model.reduced(pair, sum(each, size)), at, each[rank] * type.byteSize());
    MemorySegment in =
        trial.inPlace ? trial.buffer(mine, with(mine, at, result)) : trial.input(mine);
    MemorySegment out = trial.inPlace ? in.asSlice(at, result.length) : trial.output(result);
    return counts.length == 1
        ? trial.start(
            () -> group.reduceScatter(in, out, type, op),
            () -> group.reduceScatterAsync(in, out, type, op))
        : trial.start(
            () -> group.reduceScatter(in, out, each, type, op),
            () -> group.reduceScatterAsync(in, out, each, type, op));
  }

  Trial reduce(Pair pair, long count, int root) {
    Trial trial = trial(pair.type(), "reduce " + pair + " x " + count + " to " + root);
    byte[] mine = trial.model.input(pair, rank, count);
    MemorySegment in;
    MemorySegment out;
    if (rank != root) {
      in = trial.input(mine);
      out = trial.inPlace ? MemorySegment.NULL : trial.output(Trial.unwritten(mine.length));
    } else {
      byte[] result = trial.model.reduced(pair, count);
      in = trial.inPlace ? trial.buffer(mine, result) : trial.input(mine);
      out = trial.inPlace ? in : trial.output(result);
    }
    return trial.start(
        () -> group.reduce(in, out, pair.type(), pair.op(), root),
        () -> group.reduceAsync(in, out, pair.type(), pair.op(), root));
  }

  Trial allGather(long... bytes) {
    Trial trial = trial("allGather " + Arrays.toString(bytes));
    long[] each = perRank(bytes);
    MemorySegment[] buffers = gathering(trial, each, 0);
    MemorySegment in = buffers[0];
    MemorySegment out = buffers[1];
    return bytes.length == 1
        ? trial.start(() -> group.allGather(in, out), () -> group.allGatherAsync(in, out))
        : trial.start(
            () -> group.allGather(in, out, each), () -> group.allGatherAsync(in, out, each));
  }

  Trial gather(long bytes, int root) {
    Trial trial = trial("gather " + bytes + " to " + root);
    MemorySegment[] buffers =
        rank == root
            ? gathering(trial, perRank(bytes), 0)
            : new MemorySegment[] {
              trial.input(trial.model.block(rank, 0, bytes)), MemorySegment.NULL
            };
    return trial.start(
        () -> group.gather(buffers[0], buffers[1], root),
        () -> group.gatherAsync(buffers[0], buffers[1], root));
  }

  /** The input and the output of a rank that receives every rank's block. */
  private MemorySegment[] gathering(Trial trial, long[] each, int entry) {
    byte[] mine = trial.model.block(rank, entry, each[rank]);
    byte[] all = join(from -> trial.model.block(from, entry, each[from]));
    if (!trial.inPlace) {
      return new MemorySegment[] {trial.input(mine), trial.output(all)};
    }
    long at = sum(each, rank);
    MemorySegment out = trial.buffer(with(Trial.unwritten(all.length), at, mine), all);
    return new MemorySegment[] {out.asSlice(at, mine.length), out};
  }

  Trial scatter(long bytes, int root) {
    Trial trial = trial("scatter " + bytes + " from " + root);
    byte[] all = rank == root ? join(to -> trial.model.block(root, to, bytes)) : null;
    boolean inPlace = all != null && trial.inPlace;
    MemorySegment in =
        all == null ? MemorySegment.NULL : inPlace ? trial.buffer(all, all) : trial.input(all);
    MemorySegment out =
        inPlace
            ? in.asSlice(rank * bytes, bytes)
            : trial.output(trial.model.block(root, rank, bytes));
    return trial.start(() -> group.scatter(in, out, root), () -> group.scatterAsync(in, out, root));
  }

  Trial broadcast(long bytes, int root) {
    Trial trial = trial("broadcast " + bytes + " from " + root);
    byte[] sent = trial.model.block(root, 0, bytes);
    MemorySegment data = rank == root ? trial.input(sent) : trial.output(sent);
    return trial.start(() -> group.broadcast(data, root), () -> group.broadcastAsync(data, root));
  }

  /** With several lengths, the block from a to b takes the one at {@code a + 2b}, cyclically. */
  Trial allToAll(long... bytes) {
    Trial trial = trial("allToAll " + Arrays.toString(bytes));
    long[] sent =
        IntStream.range(0, size).mapToLong(to -> bytes[(rank + 2 * to) % bytes.length]).toArray();
    long[] received =
        IntStream.range(0, size)
            .mapToLong(from -> bytes[(from + 2 * rank) % bytes.length])
            .toArray();
    MemorySegment in = trial.input(join(to -> trial.model.block(rank, to, sent[to])));
    MemorySegment out = trial.output(join(from -> trial.model.block(from, rank, received[from])));
    return bytes.length == 1
        ? trial.start(() -> group.allToAll(in, out), () -> group.allToAllAsync(in, out))
        : trial.start(
            () -> group.allToAll(in, sent, out, received),
            () -> group.allToAllAsync(in, sent, out, received));
  }

  /** Every rank sends to the one {@code distance} ahead, and each message has its own length. */
  Trial shift(long bytes, int distance) {
    Trial trial = trial("sendRecv " + bytes + " over " + distance);
    int to = Math.floorMod(rank + distance, size);
    int from = Math.floorMod(rank - distance, size);
    MemorySegment in = trial.input(trial.model.block(rank, to, bytes + rank % 2));
    MemorySegment out = trial.output(trial.model.block(from, rank, bytes + from % 2));
    return trial.start(
        () -> group.sendRecv(in, to, out, from), () -> group.sendRecvAsync(in, to, out, from));
  }

  /** Ranks of one parity send to the next rank. */
  Trial message(long bytes, int parity) {
    Trial trial = trial("send " + bytes + " from parity " + parity);
    if (rank % 2 == parity && rank + 1 < size) {
      MemorySegment data = trial.input(trial.model.block(rank, rank + 1, bytes));
      trial.start(() -> group.send(data, rank + 1), () -> group.sendAsync(data, rank + 1));
    } else if (rank % 2 != parity && rank > 0) {
      MemorySegment data = trial.output(trial.model.block(rank - 1, rank, bytes));
      trial.start(() -> group.recv(data, rank - 1), () -> group.recvAsync(data, rank - 1));
    }
    return trial;
  }

  /** For calls that move bytes, which take any array. */
  private Trial trial(String name) {
    return trial(DType.F32, name);
  }

  private Trial trial(DType type, String name) {
    long seed = seeds.nextLong();
    return new Trial(
        name + " among " + size, type, new Model(size, canonical, seed), memory, seed, rank);
  }

  private long[] perRank(long... lengths) {
    return IntStream.range(0, size).mapToLong(k -> lengths[k % lengths.length]).toArray();
  }

  private byte[] join(IntFunction<byte[]> blocks) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (int k = 0; k < size; k++) {
      all.writeBytes(blocks.apply(k));
    }
    return all.toByteArray();
  }

  private static long sum(long[] values, int count) {
    return Arrays.stream(values, 0, count).sum();
  }

  private static byte[] part(byte[] data, long at, long bytes) {
    return Arrays.copyOfRange(data, (int) at, (int) (at + bytes));
  }

  private static byte[] with(byte[] data, long at, byte[] part) {
    byte[] changed = data.clone();
    System.arraycopy(part, 0, changed, (int) at, part.length);
    return changed;
  }
}
