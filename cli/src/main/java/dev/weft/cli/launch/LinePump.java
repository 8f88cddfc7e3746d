package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Copies one stream of one rank to the launcher's, in whole lines and without decoding them. */
final class LinePump {
  /** Output with no line ends is passed on in pieces of this size. */
  private static final int LONGEST_LINE = 64 << 20;

  private static final Duration SILENCE = Duration.ofSeconds(5);

  /** No flag turns this off, and every rank would repeat it. */
  private static final byte[] INCUBATOR_WARNING =
      "WARNING: Using incubator modules: jdk.incubator.vector\n".getBytes(UTF_8);

  private final InputStream in;
  private final LineSink sink;
  private final byte[] tag;
  private final boolean diagnostics;
  private final Interceptor interceptor;
  private final Thread thread;
  private volatile boolean reading;
  private volatile long lastActive = System.nanoTime();

  /** Sees each line first, and may keep it from being passed on. */
  interface Interceptor {
    boolean takes(byte[] line) throws IOException;
  }

  /** With {@code diagnostics}, a carriage return also ends a line, so that progress shows. */
  LinePump(
      InputStream in,
      LineSink sink,
      String tag,
      boolean diagnostics,
      Consumer<Throwable> onFailure) {
    this(in, sink, tag, diagnostics, line -> false, onFailure);
  }

  LinePump(
      InputStream in,
      LineSink sink,
      String tag,
      boolean diagnostics,
      Interceptor interceptor,
      Consumer<Throwable> onFailure) {
    this.interceptor = interceptor;
    this.in = in;
    this.sink = sink;
    this.tag = tag.getBytes(UTF_8);
    this.diagnostics = diagnostics;
    thread = new Thread(() -> run(onFailure), "weft-output");
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  /**
   * Waits for the rest of an ended rank's output, however slowly it is consumed, but not for a
   * daemon that the rank left holding the pipe, nor for a stuck consumer after a signal.
   */
  void drain(BooleanSupplier signalled) throws InterruptedException {
    long since = System.nanoTime();
    while (!thread.join(Duration.ofMillis(100))) {
      long now = System.nanoTime();
      boolean silent = Math.min(now - since, now - lastActive) > SILENCE.toNanos();
      if (reading ? silent : signalled.getAsBoolean()) {
        return;
      }
    }
  }

  private void run(Consumer<Throwable> onFailure) {
    try (in) {
      try {
        copy();
      } catch (IOException | RuntimeException | Error e) {
        // Before the pipe closes, or the rank's SIGPIPE would look like the cause.
        onFailure.accept(e);
      }
    } catch (IOException e) {
      onFailure.accept(e);
    }
  }

  private void copy() throws IOException {
    byte[] chunk = new byte[1 << 16];
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    ByteArrayOutputStream ready = new ByteArrayOutputStream();
    for (int length = read(chunk); length >= 0; length = read(chunk)) {
      int start = 0;
      for (int i = 0; i < length; i++) {
        if (endsLine(chunk, i, length)) {
          line.write(chunk, start, i + 1 - start);
          finish(line, ready);
          start = i + 1;
        }
      }
      line.write(chunk, start, length - start);
      if (line.size() >= LONGEST_LINE) {
        finish(line, ready);
      }
      sink.write(this, ready.toByteArray());
      ready.reset();
    }
    finish(line, ready);
    sink.write(this, ready.toByteArray());
  }

  private boolean endsLine(byte[] chunk, int i, int length) {
    return chunk[i] == '\n'
        || (diagnostics && chunk[i] == '\r' && (i + 1 == length || chunk[i + 1] != '\n'));
  }

  private int read(byte[] chunk) throws IOException {
    lastActive = System.nanoTime();
    reading = true;
    int length = in.read(chunk);
    reading = false;
    return length;
  }

  private void finish(ByteArrayOutputStream line, ByteArrayOutputStream ready) throws IOException {
    byte[] bytes = line.toByteArray();
    line.reset();
    if (bytes.length > 0
        && !(diagnostics && Arrays.equals(bytes, INCUBATOR_WARNING))
        && !interceptor.takes(bytes)) {
      ready.writeBytes(tag);
      ready.writeBytes(bytes);
    }
  }
}
