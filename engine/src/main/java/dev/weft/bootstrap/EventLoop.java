package dev.weft.bootstrap;

import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A rank's one side-channel thread. It alone touches the sockets, so an interrupt of a caller can
 * never close one. Only {@link #execute} and {@link #stop} are for other threads.
 */
final class EventLoop {
  /** The longest that other threads wait for this one. */
  static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** A task that is due later. */
  static final class Timer implements Comparable<Timer> {
    private final long due;
    private @Nullable Runnable task;

    private Timer(long due, Runnable task) {
      this.due = due;
      this.task = task;
    }

    void cancel() {
      task = null;
    }

    @Override
    public int compareTo(Timer other) {
      return Long.signum(due - other.due);
    }
  }

  private final Selector selector;
  private final Thread thread;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Timer> timers = new PriorityQueue<>();
  private volatile boolean stopping;

  EventLoop(String name) throws IOException {
    selector = Selector.open();
    thread = new Thread(this::run, name);
    thread.setDaemon(true);
    thread.start();
  }

  void execute(Runnable task) {
    tasks.add(task);
    selector.wakeup();
  }

  Timer after(long nanos, Runnable task) {
    Timer timer = new Timer(System.nanoTime() + nanos, task);
    timers.add(timer);
    return timer;
  }

  /** The loop closes the channel when it stops, unless the key was cancelled. */
  SelectionKey register(SelectableChannel channel, int interest, Runnable ready)
      throws IOException {
    channel.configureBlocking(false);
    return channel.register(selector, interest, ready);
  }

  boolean isRunning() {
    return !stopping && thread.isAlive();
  }

  /** Ends the thread after the tasks that are queued, and closes every registered channel. */
  void stop() {
    execute(() -> stopping = true);
    boolean interrupted = Thread.interrupted();
    try {
      TimeUnit.NANOSECONDS.timedJoin(thread, STALL_NANOS);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  static void closeQuietly(Closeable resource) {
    try {
      resource.close();
    } catch (IOException e) {
      log(Level.DEBUG, "a socket did not close cleanly: " + e);
    }
  }

  /** Looks the logger up only when needed, because that is slow in a cold JVM. */
  static void log(Level level, String message) {
    System.getLogger("dev.weft.bootstrap").log(level, message);
  }

  private void run() {
    try {
      while (!stopping) {
        select();
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
          guarded(task);
        }
        runDueTimers();
      }
    } catch (IOException e) {
      log(Level.ERROR, "the side channel stopped: " + e);
    } finally {
      for (SelectionKey key : selector.keys()) {
        if (key.isValid()) {
          closeQuietly(key.channel());
        }
      }
      closeQuietly(selector);
    }
  }

  private void select() throws IOException {
    Timer next = timers.peek();
    long nanos = next == null ? TimeUnit.HOURS.toNanos(1) : next.due - System.nanoTime();
    long start = System.nanoTime();
    if (nanos > 0) {
      selector.select(TimeUnit.NANOSECONDS.toMillis(nanos) + 1);
    }
    // A select that a pause of the process cut short reports nothing, although input waits.
    // Checking again may swallow a wake-up, which is harmless: the tasks run next.
    if (nanos <= 0 || System.nanoTime() - start > nanos) {
      selector.selectNow();
    }
    for (SelectionKey key : selector.selectedKeys()) {
      if (key.isValid()) {
        guarded((Runnable) key.attachment());
      }
    }
    selector.selectedKeys().clear();
  }

  private void runDueTimers() {
    long now = System.nanoTime();
    for (Timer next = timers.peek(); next != null && next.due - now <= 0; next = timers.peek()) {
      Runnable task = timers.remove().task;
      if (task != null) {
        guarded(task);
      }
    }
  }

  /** The thread must outlive a full heap, or peers would take this rank for dead. */
  private static void guarded(Runnable task) {
    try {
      task.run();
    } catch (RuntimeException | OutOfMemoryError e) {
      System.getLogger("dev.weft.bootstrap").log(Level.ERROR, "a side-channel task failed", e);
    }
  }
}
