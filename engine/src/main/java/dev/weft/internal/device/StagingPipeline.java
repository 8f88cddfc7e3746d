package dev.weft.internal.device;

import dev.weft.internal.algorithm.Blocks;
import dev.weft.internal.algorithm.SliceBuffers;
import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.call.CallArguments;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Runs a queue's calls through pinned chunks, one call at a time. While slice k runs, the input of
 * slice k + 1 is on its way from the GPU and the output of slice k - 1 is on its way back.
 */
final class StagingPipeline implements SliceBuffers {
  private final SliceExecutor executor;
  private final GpuWaiter waiter;
  private final Blocks[] inputs = {new Blocks(), new Blocks()};
  private final Blocks output = new Blocks();
  private final Blocks unused = new Blocks();
  private final CallArguments noCall = new CallArguments();
  private CallArguments call = noCall;
  private List<GpuCall> parts = List.of();
  private long slices;

  StagingPipeline(SliceExecutor executor, GpuWaiter waiter) {
    this.executor = executor;
    this.waiter = waiter;
  }

  /** A call whose buffers the CPU can all reach runs in place. */
  void run(CallArguments call, long sequence, List<GpuCall> parts) {
    boolean needsStaging = false;
    for (GpuCall part : parts) {
      needsStaging |= part.needsStaging();
    }
    if (!needsStaging) {
      executor.run(call, sequence);
      return;
    }
    this.call = call;
    this.parts = parts;
    try {
      slices = executor.slices(call, sequence);
      startInput(0);
      executor.runSlices(call, slices, this);
      awaitOutput(0);
      awaitOutput(1);
    } finally {
      inputs[0].clear();
      inputs[1].clear();
      output.clear();
      unused.clear();
      this.call = noCall;
      this.parts = List.of();
    }
  }

  @Override
  public Blocks input(long slice) {
    if (slice + 1 < slices) {
      startInput(slice + 1);
    }
    for (GpuCall part : parts) {
      waiter.awaitCopy(part.gpu(), part.staging().input(slice));
    }
    return inputs[(int) (slice & 1)];
  }

  @Override
  public Blocks output(long slice) {
    awaitOutput(slice);
    executor.describe(call, slice, unused, output);
    for (GpuCall part : parts) {
      substitute(output, part, part.staging().output(slice));
    }
    return output;
  }

  @Override
  public void outputWritten(long slice) {
    for (GpuCall part : parts) {
      part.staging().output(slice).startCopy();
    }
  }

  private void startInput(long slice) {
    Blocks input = inputs[(int) (slice & 1)];
    executor.describe(call, slice, input, unused);
    for (GpuCall part : parts) {
      PinnedChunk chunk = part.staging().input(slice);
      substitute(input, part, chunk);
      chunk.startCopy();
    }
  }

  private void awaitOutput(long slice) {
    for (GpuCall part : parts) {
      waiter.awaitCopy(part.gpu(), part.staging().output(slice));
    }
  }

  /** Replaces the blocks that lie on one GPU with places in a chunk. */
  private static void substitute(Blocks blocks, GpuCall part, PinnedChunk chunk) {
    chunk.clear();
    for (int block = 0; block < blocks.count(); block++) {
      if (part.stages(blocks.memory(block))) {
        chunk.add(blocks.memory(block), blocks.offset(block), blocks.length(block));
      }
    }
    MemorySegment memory = chunk.memory();
    long offset = 0;
    for (int block = 0; block < blocks.count(); block++) {
      if (part.stages(blocks.memory(block))) {
        blocks.move(block, memory, offset);
        offset += blocks.length(block);
      }
    }
  }
}
