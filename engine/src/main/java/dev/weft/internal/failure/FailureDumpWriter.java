package dev.weft.internal.failure;

import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.UninterruptibleWait;
import dev.weft.internal.recorder.Recorder;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Writes the flight recorder on a thread of its own, so that a rank stuck in user code leaves a
 * dump too, and a file system that hangs holds up neither a caller nor the control plane.
 */
final class FailureDumpWriter {
  private static final long WAIT_NANOS = TimeUnit.SECONDS.toNanos(20);

  private static final int DUMP_BYTES = 1 << 20;
  private static final String NO_MEMORY =
      "This rank had no memory or thread left for writing its flight recorder";

  private final Recorder recorder;
  private final int rank;
  private final Runnable writer = this::writeQueued;
  private final CompletableFuture<String> skipped = CompletableFuture.completedFuture(NO_MEMORY);
  private CompletableFuture<String> latest = CompletableFuture.completedFuture("");
  private @Nullable Failure queued;
  private String queuedGroup = "";
  private boolean writing;
  private boolean closed;

  FailureDumpWriter(Recorder recorder, int rank) {
    this.recorder = recorder;
    this.rank = rank;
  }

  /** Requests that come while one waits its turn share its dump. */
  synchronized void writeSoon(Failure failure, String group) {
    if (closed || queued != null) {
      return;
    }
    try {
      latest = new CompletableFuture<>();
      if (!writing) {
        start(writer);
        writing = true;
      }
      queued = failure;
      queuedGroup = group;
    } catch (OutOfMemoryError e) {
      latest = skipped;
    }
  }

  private void writeQueued() {
    while (true) {
      Failure failure;
      String group;
      CompletableFuture<String> done;
      synchronized (this) {
        failure = queued;
        group = queuedGroup;
        done = latest;
        queued = null;
        if (failure == null) {
          writing = false;
          return;
        }
      }
      done.complete(write(failure, group));
    }
  }

  /** The last of the heap is better spent on telling the peers. */
  private String write(Failure failure, String group) {
    try {
      return HeapReserve.hasRoom(DUMP_BYTES)
          ? recorder.dumpOnFailure(failure.message(), failure.toRecorded(group))
          : NO_MEMORY;
    } catch (OutOfMemoryError | LinkageError e) {
      return NO_MEMORY;
    }
  }

  /** Writes the dump of a rank that a signal is ending, and returns a sentence that says where. */
  String writeOnSignal() {
    CompletableFuture<String> done = new CompletableFuture<>();
    try {
      if (!HeapReserve.hasRoom(DUMP_BYTES)) {
        return NO_MEMORY;
      }
      start(() -> done.complete(recorder.dumpOnSignal()));
    } catch (OutOfMemoryError e) {
      return NO_MEMORY;
    }
    return await(done);
  }

  private void start(Runnable task) {
    Thread thread = new Thread(task, "weft-dump-" + rank);
    thread.setDaemon(true);
    thread.start();
  }

  /** Waits for the dumps asked for so far, and returns a sentence that says where they are. */
  String finishPending() {
    CompletableFuture<String> pending;
    synchronized (this) {
      pending = latest;
    }
    return await(pending);
  }

  private String await(CompletableFuture<String> pending) {
    UninterruptibleWait.await(pending, WAIT_NANOS);
    return pending.getNow("The flight recorder is still being written to " + recorder.folder());
  }

  void close() {
    synchronized (this) {
      closed = true;
    }
    flush();
  }

  /** Waits for the dumps asked for so far, and writes one that was put off. */
  void flush() {
    finishPending();
    if (recorder.defers() && HeapReserve.hasRoom(DUMP_BYTES)) {
      try {
        CompletableFuture<String> done = new CompletableFuture<>();
        start(
            () -> {
              recorder.writeDeferred();
              done.complete("");
            });
        await(done);
      } catch (OutOfMemoryError e) {
        // As for any dump that has no memory or thread.
      }
    }
  }
}
