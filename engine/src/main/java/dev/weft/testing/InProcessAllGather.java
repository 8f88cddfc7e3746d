package dev.weft.testing;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** The one round of all-gather through which the threads of a local job find each other. */
final class InProcessAllGather {
  private final List<CompletableFuture<byte[]>> messages = new ArrayList<>();

  InProcessAllGather(int size) {
    for (int rank = 0; rank < size; rank++) {
      messages.add(new CompletableFuture<>());
    }
  }

  List<byte[]> allGather(int rank, byte[] mine) throws InterruptedException, ExecutionException {
    messages.get(rank).complete(mine);
    List<byte[]> all = new ArrayList<>();
    for (CompletableFuture<byte[]> message : messages) {
      all.add(message.get());
    }
    return all;
  }

  /** Releases those who wait for a rank that failed before it came. */
  void cancel(int rank) {
    messages.get(rank).completeExceptionally(new IllegalStateException("rank " + rank + " failed"));
  }
}
