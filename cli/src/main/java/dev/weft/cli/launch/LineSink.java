package dev.weft.cli.launch;

import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the ranks' output to the launcher's stdout or stderr, so that no line mixes the text of
 * two ranks.
 */
final class LineSink {
  private final OutputStream out;
  private final Object lock;
  private @Nullable Object midLine;

  /** Sinks that may lead to the same file or terminal share a lock. */
  LineSink(OutputStream out, Object lock) {
    this.out = out;
    this.lock = lock;
  }

  void write(Object source, byte[] bytes) throws IOException {
    if (bytes.length == 0) {
      return;
    }
    synchronized (lock) {
      if (midLine != null && !midLine.equals(source)) {
        out.write('\n');
      }
      out.write(bytes);
      out.flush();
      byte last = bytes[bytes.length - 1];
      midLine = last == '\n' || last == '\r' ? null : source;
    }
  }
}
