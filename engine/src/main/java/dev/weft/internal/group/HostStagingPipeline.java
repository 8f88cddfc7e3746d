package dev.weft.internal.group;

import dev.weft.internal.algorithm.Blocks;
import dev.weft.internal.algorithm.PointToPointExecutor;
import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.device.GpuCall;
import dev.weft.internal.device.PinnedChunk;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Runs a line's calls on device memory through pinned chunks. While slice k runs, the input of k +
 * 1 is on its way from the GPU and the output of k - 1 on its way back. Peers see ordinary slices.
 */
final class HostStagingPipeline {
  private final SliceExecutor algorithms;
  private final Waiter waiter;
  private final Blocks[] inputs = {new Blocks(), new Blocks()};
  private final Blocks output = new Blocks();
  private final Blocks unused = new Blocks();
  private List<GpuCall> gpus = List.of();

  HostStagingPipeline(SliceExecutor algorithms, Waiter waiter) {
    this.algorithms = algorithms;
    this.waiter = waiter;
  }

  void run(CallArguments call, long sequence, List<GpuCall> gpus) {
    this.gpus = gpus;
    try {
      long slices = algorithms.slices(call, sequence);
      startInput(call, 0);
      if (algorithms instanceof PointToPointExecutor messages && messages.isTwoWay(call)) {
        runBothWays(call, slices, messages);
      } else {
        for (long slice = 0; slice < slices; slice++) {
          algorithms.runSlice(call, slice, takeInput(call, slice, slices), takeOutput(call, slice));
          startOutput(slice);
        }
      }
      awaitOutput(0);
      awaitOutput(1);
    } finally {
      inputs[0].clear();
      inputs[1].clear();
      output.clear();
      unused.clear();
      this.gpus = List.of();
    }
  }

  /** Neither direction may wait for the other: the peer may send everything before it receives. */
  private void runBothWays(CallArguments call, long slices, PointToPointExecutor messages) {
    long sent = 0;
    long received = 0;
    messages.post(call, takeInput(call, 0, slices), takeOutput(call, 0));
    while (sent < slices || received < slices) {
      if (sent < slices && !messages.isSending(call)) {
        if (++sent < slices) {
          messages.post(call, takeInput(call, sent, slices), unused.clear());
        }
      } else if (received < slices && !messages.isReceiving(call)) {
        startOutput(received);
        if (++received < slices) {
          Blocks next = takeOutput(call, received);
          messages.post(call, unused.clear(), next);
        }
      } else {
        messages.step();
      }
    }
    messages.awaitAll();
  }

  private void startInput(CallArguments call, long slice) {
    Blocks input = inputs[(int) (slice & 1)];
    algorithms.describe(call, slice, input, unused);
    for (GpuCall gpu : gpus) {
      PinnedChunk chunk = gpu.stage().input(slice);
      substitute(input, gpu, chunk);
      chunk.startCopy();
    }
  }

  /** Waits for a slice's input, after asking for the next one's. */
  private Blocks takeInput(CallArguments call, long slice, long slices) {
    if (slice + 1 < slices) {
      startInput(call, slice + 1);
    }
    for (GpuCall gpu : gpus) {
      await(gpu, gpu.stage().input(slice));
    }
    return inputs[(int) (slice & 1)];
  }

  private Blocks takeOutput(CallArguments call, long slice) {
    awaitOutput(slice);
    algorithms.describe(call, slice, unused, output);
    for (GpuCall gpu : gpus) {
      substitute(output, gpu, gpu.stage().output(slice));
    }
    return output;
  }

  private void startOutput(long slice) {
    for (GpuCall gpu : gpus) {
      gpu.stage().output(slice).startCopy();
    }
  }

  private void awaitOutput(long slice) {
    for (GpuCall gpu : gpus) {
      await(gpu, gpu.stage().output(slice));
    }
  }

  private void await(GpuCall gpu, PinnedChunk chunk) {
    waiter.progressed();
    while (!chunk.isIdle()) {
      DeviceCall.idle(gpu, waiter, "a copy");
    }
    waiter.progressed();
  }

  /** Replaces the blocks that lie on one GPU with places in a chunk. */
  private static void substitute(Blocks blocks, GpuCall gpu, PinnedChunk chunk) {
    chunk.clear();
    for (int block = 0; block < blocks.count(); block++) {
      if (gpu.stages(blocks.memory(block))) {
        chunk.add(blocks.memory(block), blocks.offset(block), blocks.length(block));
      }
    }
    MemorySegment memory = chunk.memory();
    long offset = 0;
    for (int block = 0; block < blocks.count(); block++) {
      if (gpu.stages(blocks.memory(block))) {
        blocks.move(block, memory, offset);
        offset += blocks.length(block);
      }
    }
  }
}
