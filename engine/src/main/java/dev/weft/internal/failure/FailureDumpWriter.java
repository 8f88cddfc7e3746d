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
  private @Nullable String queued;
  private boolean writing;
  private boolean closed;

  FailureDumpWriter(Recorder recorder, int rank) {
    this.recorder = recorder;
    this.rank = rank;
  }

  /** Requests that come while one waits its turn share its dump. */
  synchronized void writeSoon(String reason) {
    if (closed || queued != null) {
      return;
    }
    try {
      latest = new CompletableFuture<>();
      if (!writing) {
        Thread thread = new Thread(writer, "weft-dump-" + rank);
        thread.setDaemon(true);
        thread.start();
        writing = true;
      }
      queued = reason;
    } catch (OutOfMemoryError e) {
      latest = skipped;
    }
  }

  private void writeQueued() {
    while (true) {
      String reason;
      CompletableFuture<String> done;
      synchronized (this) {
        reason = queued;
        done = latest;
        queued = null;
        if (reason == null) {
          writing = false;
          return;
        }
      }
      done.complete(write(reason));
    }
  }

  /** The last of the heap is better spent on telling the peers. */
  private String write(String reason) {
    try {
      return HeapReserve.hasRoom(DUMP_BYTES) ? recorder.dumpOnFailure(reason) : NO_MEMORY;
    } catch (OutOfMemoryError e) {
      return NO_MEMORY;
    }
  }

  /** Waits for the dumps asked for so far, and returns a sentence that says where they are. */
  String finishPending() {
    CompletableFuture<String> pending;
    synchronized (this) {
      pending = latest;
    }
    UninterruptibleWait.await(pending, WAIT_NANOS);
    return pending.getNow("The flight recorder is still being written to " + recorder.folder());
  }

  void close() {
    synchronized (this) {
      closed = true;
    }
    finishPending();
  }
}
