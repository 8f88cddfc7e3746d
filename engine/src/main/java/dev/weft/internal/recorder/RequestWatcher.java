package dev.weft.internal.recorder;

import dev.weft.internal.recorder.dump.DumpRequest;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Looks for a {@link DumpRequest} twice a second, at the cost of one {@code stat}. Polling works on
 * network file systems, where change notification does not, and claims no signal. The same thread
 * writes the dump that an elastic job has put off.
 */
final class RequestWatcher implements Runnable {
  private static final long PERIOD_NANOS = 500_000_000;

  private final Recorder recorder;
  private final File file;
  private final Thread thread;
  private volatile boolean stopped;
  private long seenTime;
  private @Nullable DumpRequest seen;

  RequestWatcher(Recorder recorder, Path folder) {
    this.recorder = recorder;
    this.file = folder.resolve(DumpRequest.FILE_NAME).toFile();
    this.thread = new Thread(this, "weft-recorder-".concat(Integer.toString(recorder.rank)));
    thread.setDaemon(true);
  }

  void start() {
    // A request that is already there was meant for an earlier job.
    newRequest();
    thread.start();
  }

  void stop() {
    stopped = true;
    LockSupport.unpark(thread);
  }

  @Override
  public void run() {
    while (!stopped) {
      // An interrupt would otherwise turn the wait into a spin.
      Thread.interrupted();
      LockSupport.parkNanos(PERIOD_NANOS);
      try {
        recorder.tick();
        DumpRequest request = stopped ? null : newRequest();
        if (request != null) {
          recorder.dumpOnRequest(request);
        }
      } catch (OutOfMemoryError full) {
        // The program may free memory, and later requests must then be answered.
      }
    }
  }

  private @Nullable DumpRequest newRequest() {
    if (!file.isFile()) {
      seen = null;
      return null;
    }
    try {
      long time = file.lastModified();
      DumpRequest request = DumpRequest.read(file.toPath());
      boolean isNew = time != seenTime || !request.equals(seen);
      seenTime = time;
      seen = request;
      return isNew ? request : null;
    } catch (IOException e) {
      // Withdrawn meanwhile, or not ours to read.
      return null;
    }
  }
}
