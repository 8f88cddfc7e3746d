package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;

/**
 * Runs one slice of a bucket. A slice of one buffer is an ordinary one. Several small buffers are
 * packed into scratch, take part there as one, and are unpacked.
 */
final class BucketCollectives implements AutoCloseable {
  private final Exchange exchange;
  private final ReducingCollectives reductions;
  private final CopyCollectives copies;
  private final RankSubset all;
  private final ScratchBuffer scratch = new ScratchBuffer(AlgorithmTable.MEDIUM_BYTES);
  private final Blocks own = new Blocks();
  private final Blocks everyones = new Blocks();

  BucketCollectives(
      AlgorithmContext context, ReducingCollectives reductions, CopyCollectives copies) {
    this.exchange = context.exchange;
    this.reductions = reductions;
    this.copies = copies;
    this.all = context.all;
  }

  void allReduce(Blocks in, Blocks out) {
    if (in.count() == 1) {
      reductions.allReduce(in, out);
      return;
    }
    in.pack(scratch.get(), 0);
    own.clear().add(scratch.get(), 0, in.totalLength());
    reductions.allReduce(own, own);
    unpack(out, 0);
  }

  void reduceScatter(Blocks in, Blocks out) {
    if (out.count() == 1) {
      reductions.reduceScatter(in, out);
      return;
    }
    divideScratch(out.totalLength());
    in.pack(scratch.get(), 0);
    reductions.reduceScatter(everyones, own);
    unpack(out, own.offset(0));
  }

  void allGather(Blocks in, Blocks out) {
    if (in.count() == 1) {
      copies.allGather(in, out);
      return;
    }
    divideScratch(in.totalLength());
    in.pack(scratch.get(), own.offset(0));
    copies.allGather(own, everyones);
    unpack(out, 0);
  }

  /** Only the root has an input, and only the others have an output. */
  void broadcast(Blocks in, Blocks out, int root) {
    Blocks data = all.me() == root ? in : out;
    if (data.count() == 1) {
      copies.broadcast(data, root);
      return;
    }
    in.pack(scratch.get(), 0);
    copies.broadcast(own.clear().add(scratch.get(), 0, data.totalLength()), root);
    unpack(out, 0);
  }

  private void divideScratch(long blockBytes) {
    MemorySegment memory = scratch.get();
    everyones.clear();
    for (int rank = 0; rank < all.size(); rank++) {
      everyones.add(memory, rank * blockBytes, blockBytes);
    }
    own.clear().add(memory, all.me() * blockBytes, blockBytes);
  }

  private void unpack(Blocks out, long offset) {
    exchange.awaitAll();
    out.unpack(scratch.get(), offset);
  }

  @Override
  public void close() {
    scratch.close();
  }
}
