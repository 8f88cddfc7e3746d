package dev.weft.train;

import static dev.weft.train.BlockCodec.BLOCK;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * Averages buckets in a narrow type, with error feedback. Each rank sends every share to its owner,
 * which adds them in F32 and, unless the optimizer is sharded, sends the sum to all.
 *
 * <p>An all-reduce of the narrow type would move as many bytes, but no rank would learn what the
 * rounding of the sum lost. Here the owner does. It never rounds its own part of its share, so it
 * keeps that error in its residual's place for the share.
 */
final class CompressedReducer implements BucketReducer {
  private final Group group;
  private final boolean sharded;
  private final MemorySegment gradients;
  private final MemorySegment residual;
  private final BlockCodec codec;
  private final List<Exchange> exchanges;
  private final float[] values = new float[BLOCK];
  private final float[] errors = new float[BLOCK];
  private boolean spoilt;

  /** One bucket's messages, which are all as long as that of its longest share. */
  private record Exchange(
      Bucket bucket,
      MemorySegment gradients,
      MemorySegment outgoing,
      MemorySegment incoming,
      MemorySegment own) {
    long offset(int rank, long element, BlockCodec codec) {
      return rank * own.byteSize() + element / BLOCK * codec.encodedBytes();
    }
  }

  CompressedReducer(
      Group group,
      List<Bucket> buckets,
      MemorySegment gradients,
      Compression compression,
      boolean sharded,
      Arena arena) {
    this.group = group;
    this.sharded = sharded;
    this.gradients = gradients;
    residual = arena.allocate(gradients.byteSize(), Float.BYTES);
    codec = new BlockCodec(compression, arena);
    long room = group.size() * buckets.stream().mapToLong(this::messageBytes).max().orElseThrow();
    MemorySegment outgoing = arena.allocate(room, Float.BYTES);
    MemorySegment incoming = arena.allocate(room, Float.BYTES);
    exchanges = buckets.stream().map(bucket -> exchange(bucket, outgoing, incoming)).toList();
  }

  @Override
  public void average(int bucket, double weight) {
    FloatSegments.scale(exchanges.get(bucket).gradients, weight / group.size());
    sum(bucket);
  }

  Group group() {
    return group;
  }

  void sum(int bucket) {
    Exchange exchange = exchanges.get(bucket);
    for (int owner = 0; owner < group.size(); owner++) {
      if (owner != group.rank()) {
        encodeShare(exchange, owner);
      }
    }
    group.allToAll(exchange.outgoing, exchange.incoming);
    sumOwnShare(exchange);
    if (!sharded) {
      group.allGather(exchange.own, exchange.outgoing);
      for (int owner = 0; owner < group.size(); owner++) {
        decodeShare(exchange, owner);
      }
    }
  }

  @Override
  public boolean isResidualSpoilt() {
    return spoilt;
  }

  @Override
  public void scaleResidual(double factor) {
    FloatSegments.scale(residual, factor);
    spoilt &= factor != 0;
  }

  private void encodeShare(Exchange exchange, int owner) {
    long start = exchange.bucket.shareStart(owner);
    long length = exchange.bucket.shareLength(owner);
    for (long done = 0; done < length; done += BLOCK) {
      load(start + done, length - done);
      codec.encode(values, exchange.outgoing, exchange.offset(owner, done, codec));
      store(values, residual, start + done, length - done);
    }
  }

  private void sumOwnShare(Exchange exchange) {
    int me = group.rank();
    long start = exchange.bucket.shareStart(me);
    long length = exchange.bucket.shareLength(me);
    for (long done = 0; done < length; done += BLOCK) {
      load(start + done, length - done);
      for (int peer = 0; peer < group.size(); peer++) {
        if (peer != me) {
          add(codec.decode(exchange.incoming, exchange.offset(peer, done, codec)));
        }
      }
      if (sharded) {
        store(values, gradients, start + done, length - done);
      } else {
        codec.encode(values, exchange.outgoing, exchange.offset(me, done, codec));
        store(values, residual, start + done, length - done);
      }
    }
  }

  private void decodeShare(Exchange exchange, int owner) {
    long start = exchange.bucket.shareStart(owner);
    long length = exchange.bucket.shareLength(owner);
    for (long done = 0; done < length; done += BLOCK) {
      float[] sums = codec.decode(exchange.outgoing, exchange.offset(owner, done, codec));
      store(sums, gradients, start + done, length - done);
    }
  }

  /** Fills {@code values} with a block of gradients plus their residuals. */
  private void load(long position, long remaining) {
    int count = (int) Math.min(BLOCK, remaining);
    MemorySegment.copy(gradients, JAVA_FLOAT, position * Float.BYTES, values, 0, count);
    MemorySegment.copy(residual, JAVA_FLOAT, position * Float.BYTES, errors, 0, count);
    Arrays.fill(values, count, BLOCK, 0);
    for (int i = 0; i < count; i++) {
      // Infinity times zero is NaN, which every narrow type has and which leaves the scale alone.
      values[i] = BlockCodec.saturate(values[i] + errors[i]) + values[i] * 0f;
    }
    for (int i = 0; i < count; i++) {
      if (Float.isNaN(values[i])) {
        spoilt = true;
      }
    }
  }

  private void add(float[] part) {
    for (int i = 0; i < BLOCK; i++) {
      values[i] = BlockCodec.saturate(values[i] + part[i]);
    }
  }

  private static void store(float[] block, MemorySegment to, long position, long remaining) {
    int count = (int) Math.min(BLOCK, remaining);
    MemorySegment.copy(block, 0, to, JAVA_FLOAT, position * Float.BYTES, count);
  }

  private long messageBytes(Bucket bucket) {
    long longest = Arrays.stream(bucket.shareLengths()).max().orElseThrow();
    return Math.ceilDiv(longest, BLOCK) * codec.encodedBytes();
  }

  private Exchange exchange(Bucket bucket, MemorySegment outgoing, MemorySegment incoming) {
    long bytes = messageBytes(bucket);
    return new Exchange(
        bucket,
        bucket.in(gradients),
        outgoing.asSlice(0, bytes * group.size()),
        incoming.asSlice(0, bytes * group.size()),
        outgoing.asSlice(bytes * group.rank(), bytes));
  }
}
