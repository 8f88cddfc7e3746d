package dev.weft.internal.algorithm;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Waiter;
import java.util.List;
import java.util.function.IntFunction;

/** Runs one group's collectives over its links, one call at a time. */
public final class CollectiveExecutor implements SliceExecutor, AutoCloseable {
  private final Exchange exchange;
  private final AlgorithmContext context;
  private final ReducingCollectives reductions;
  private final CopyCollectives copies;
  private final BucketCollectives buckets;
  private final Slicer slicer;
  private final BlockLengths blockLengths;
  private final Blocks input = new Blocks();
  private final Blocks output = new Blocks();

  /** The links are asked for by group rank, on first use. Closing this closes the reducer. */
  public CollectiveExecutor(
      GroupTopology topology,
      IntFunction<Link> links,
      Waiter waiter,
      Reducer reducer,
      QueueCounters counters) {
    exchange = new Exchange(topology.size(), links, waiter, counters);
    context = new AlgorithmContext(topology, exchange, reducer);
    reductions = new ReducingCollectives(context);
    copies = new CopyCollectives(context);
    buckets = new BucketCollectives(context, reductions, copies);
    slicer = new Slicer(topology.rank(), topology.size());
    blockLengths = new BlockLengths(context.all, slicer, context.table.hasManyOnOneHost());
  }

  /**
   * The short path for a group of two. It shares this object's link, so the two must never run at
   * once.
   */
  public TwoRankFastPath twoRankFastPath() {
    return new TwoRankFastPath(exchange, context.reducer, context.all.me());
  }

  @Override
  public void run(CallArguments call, long sequence) {
    long slices = slices(call, sequence);
    for (long slice = 0; slice < slices; slice++) {
      if (slice > 0) {
        exchange.awaitNextSlice();
      }
      describe(call, slice, input, output);
      runSlice(call, slice, input, output);
    }
    exchange.awaitAll();
    input.clear();
    output.clear();
  }

  @Override
  public long slices(CallArguments call, long sequence) {
    long stamp = call.stamp(sequence);
    long extent = call.extent();
    exchange.begin(stamp, extent, extent);
    DType type = call.type();
    ReduceOp op = call.op();
    if (type != null && op != null) {
      context.reducer.begin(type, op, call.inBytes());
    }
    Operation operation = call.operation();
    return slicer.plan(
        call,
        operation == Operation.ALL_TO_ALL || operation == Operation.ALL_TO_ALL_UNEVEN
            ? blockLengths.learn(call, stamp, copies, exchange)
            : slicer.longestBlock(call));
  }

  @Override
  public void describe(CallArguments call, long slice, Blocks in, Blocks out) {
    slicer.describe(call, slice, in, out);
  }

  @Override
  public void runSlices(CallArguments call, long slices, SliceBuffers buffers) {
    for (long slice = 0; slice < slices; slice++) {
      runSlice(call, slice, buffers.input(slice), buffers.output(slice));
      exchange.awaitAll();
      buffers.outputWritten(slice);
    }
  }

  private void runSlice(CallArguments call, long slice, Blocks in, Blocks out) {
    if (context.all.size() == 1) {
      for (int block = 0; block < out.count(); block++) {
        in.copyTo(block, out, block);
      }
      return;
    }
    switch (call.operation()) {
      case BARRIER -> copies.barrier();
      case ALL_REDUCE -> reductions.allReduce(in, out);
      case ALL_REDUCE_BUCKET -> buckets.allReduce(in, out);
      case REDUCE_SCATTER_BUCKET -> buckets.reduceScatter(in, out);
      case ALL_GATHER_BUCKET -> buckets.allGather(in, out);
      case BROADCAST_BUCKET -> buckets.broadcast(in, out, call.root());
      case REDUCE_SCATTER, REDUCE_SCATTER_UNEVEN -> reductions.reduceScatter(in, out);
      case REDUCE -> reductions.reduce(in, out, call.root());
      case ALL_GATHER, ALL_GATHER_UNEVEN, SPLIT -> copies.allGather(in, out);
      case BROADCAST -> copies.broadcast(in.count() > 0 ? in : out, call.root());
      case GATHER -> copies.gather(in, out, call.root());
      case SCATTER -> copies.scatter(in, out, call.root());
      case ALL_TO_ALL, ALL_TO_ALL_UNEVEN -> copies.allToAll(in, out, blockLengths.inSlice(slice));
      case SEND, RECV, SEND_RECV -> throw new IllegalArgumentException("not a collective");
    }
  }

  @Override
  public void cutOffPeers() {
    context.cutOffPeers();
  }

  @Override
  public List<Integer> awaitedPeers() {
    return exchange.awaitedPeers();
  }

  @Override
  public List<LinkProgress> linkProgress() {
    return exchange.linkProgress();
  }

  @Override
  public void close() {
    context.close();
    buckets.close();
    blockLengths.close();
  }
}
