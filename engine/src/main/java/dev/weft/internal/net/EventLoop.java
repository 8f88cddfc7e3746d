package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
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
 * The one thread of a rank's control plane. It alone touches the control connections, so an
 * interrupt of a caller can never close one. Only {@link #execute}, {@link #isRunning} and {@link
 * #stop} are for other threads.
 *
 * <p>When the heap is full, the loop waits for room, and runs the task that was cut short again. So
 * every task must be safe to repeat after any of its allocations.
 */
public final class EventLoop {
  /** The longest that other threads wait for this one. */
  public static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(20);

  private static final int TASK_BYTES = 48 << 10;
  private static final long STARVED_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long POLL_MILLIS = 50;

  /** Is told that memory ran out, once there is some again and before the task is repeated. */
  public interface MemoryListener {
    void ranOut(Throwable cause, boolean lasting);
  }

  /** A task that is due later. */
  public static final class Timer implements Comparable<Timer> {
    private final long due;
    private @Nullable Runnable task;

    private Timer(long due, Runnable task) {
      this.due = due;
      this.task = task;
    }

    public void cancel() {
      task = null;
    }

    @Override
    public int compareTo(Timer other) {
      return Long.signum(due - other.due);
    }
  }

  private final Runnable closeAll = this::closeAll;
  private final Selector selector;
  private final Thread thread;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Timer> timers = new PriorityQueue<>();
  private volatile boolean stopping;
  private volatile boolean urgent;
  private volatile @Nullable Throwable shortage;
  private volatile long shortSince;
  private @Nullable Runnable unfinished;
  private @Nullable MemoryListener memoryListener;
  private long lastingNanos;

  /** Runs before each look for room in a shortage, so it should not allocate. */
  private @Nullable Runnable whenFull;

  public EventLoop(String name) throws IOException {
    HeapReserve.restore();
    thread = new Thread(this::run, name);
    thread.setDaemon(true);
    selector = Selector.open();
    try {
      thread.start();
    } catch (OutOfMemoryError noThread) {
      closeQuietly(selector);
      throw noThread;
    }
  }

  public void execute(Runnable task) {
    tasks.add(task);
    selector.wakeup();
  }

  public Timer after(long nanos, Runnable task) {
    Timer timer = new Timer(System.nanoTime() + nanos, task);
    timers.add(timer);
    return timer;
  }

  /**
   * A shortage is lasting after {@code nanos}, and the heap's reserve is then used to report it.
   */
  public void watchMemory(Runnable whenFull, MemoryListener listener, long nanos) {
    this.whenFull = whenFull;
    memoryListener = listener;
    lastingNanos = nanos;
  }

  /** The loop closes the channel when it stops, unless the key was cancelled. */
  SelectionKey register(SelectableChannel channel, int interest, Runnable ready)
      throws IOException {
    channel.configureBlocking(false);
    return channel.register(selector, interest, ready);
  }

  public boolean isRunning() {
    return !stopping && thread.isAlive();
  }

  /**
   * Lets the loop use all of the heap's reserve, while a thread waits for it to send last words.
   */
  public void setUrgent(boolean isUrgent) {
    urgent = isUrgent;
  }

  /** Whether the heap has been too full for the loop for so long that waiting for it is no use. */
  public boolean isStarved() {
    return shortage != null && System.nanoTime() - shortSince > STARVED_NANOS;
  }

  /**
   * Ends the thread after the tasks that are queued, and closes every registered channel. A starved
   * loop does that by itself, once there is memory.
   */
  public void stop() {
    stopping = true;
    selector.wakeup();
    boolean interrupted = Thread.interrupted();
    try {
      long start = System.nanoTime();
      do {
        thread.join(POLL_MILLIS);
      } while (thread.isAlive() && !isStarved() && System.nanoTime() - start < STALL_NANOS);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  public static void closeQuietly(Closeable resource) {
    try {
      resource.close();
    } catch (IOException e) {
      log(Level.DEBUG, "a socket did not close cleanly: " + e);
    }
  }

  /** Looks the logger up only when needed, because that is slow in a cold JVM. */
  public static System.Logger logger() {
    return System.getLogger("dev.weft.bootstrap");
  }

  public static void log(Level level, String message) {
    logger().log(level, message);
  }

  private void run() {
    try {
      for (boolean last = false; !last || shortage != null; ) {
        last = stopping;
        try {
          Throwable pending = shortage;
          if (pending == null || recover(pending, System.nanoTime() - shortSince)) {
            shortage = null;
            turn();
          }
        } catch (RuntimeException | Error e) {
          if (!HeapReserve.isOutOfMemory(e)) {
            shortage = null;
            unfinished = null;
            report(e);
          } else if (shortage == null) {
            shortSince = System.nanoTime();
            shortage = e;
          }
        }
      }
    } catch (IOException e) {
      log(Level.ERROR, "the control plane stopped: " + e);
    } finally {
      HeapReserve.insist(closeAll);
    }
  }

  private void closeAll() {
    if (selector.isOpen()) {
      for (SelectionKey key : selector.keys()) {
        if (key.isValid()) {
          closeQuietly(key.channel());
        }
      }
    }
    closeQuietly(selector);
  }

  /** Returns whether there was enough memory to finish what was cut short. */
  private boolean recover(Throwable cause, long nanos) {
    boolean lasting = nanos > lastingNanos;
    try {
      if (whenFull != null) {
        whenFull.run();
      }
    } catch (RuntimeException | Error e) {
      // The steps below may make room for its next run.
      if (!HeapReserve.isOutOfMemory(e)) {
        throw e;
      }
    }
    HeapReserve.backOff(nanos);
    if (!HeapReserve.hasRoom(TASK_BYTES)) {
      if (lasting || stopping || urgent) {
        HeapReserve.release();
      }
      return false;
    }
    if (memoryListener != null) {
      memoryListener.ranOut(cause, lasting);
    }
    if (unfinished != null) {
      perform(unfinished);
    }
    return true;
  }

  private void turn() throws IOException {
    select();
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      perform(task);
    }
    long now = System.nanoTime();
    for (Timer next = timers.peek(); next != null && next.due - now <= 0; next = timers.peek()) {
      Runnable task = timers.remove().task;
      if (task != null) {
        perform(task);
      }
    }
  }

  private void select() throws IOException {
    Timer next = timers.peek();
    long due = next == null ? TimeUnit.HOURS.toNanos(1) : next.due - System.nanoTime();
    long nanos = stopping || !tasks.isEmpty() ? 0 : due;
    long start = System.nanoTime();
    if (nanos > 0) {
      selector.select(TimeUnit.NANOSECONDS.toMillis(nanos) + 1);
    }
    // A select that a pause of the process cut short reports nothing, although input waits.
    // Checking again may swallow a wake-up, which is harmless: the tasks run next.
    if (nanos <= 0 || System.nanoTime() - start > nanos) {
      selector.selectNow();
    }
    try {
      for (SelectionKey key : selector.selectedKeys()) {
        if (key.isValid()) {
          perform((Runnable) key.attachment());
        }
      }
    } finally {
      selector.selectedKeys().clear();
    }
  }

  private void perform(Runnable task) {
    unfinished = task;
    task.run();
    unfinished = null;
  }

  /** The thread must outlive any error, or peers would take this rank for dead. */
  private static void report(Throwable error) {
    try {
      logger().log(Level.ERROR, "a task of the control plane failed", error);
    } catch (RuntimeException | Error cannotLog) {
      // Logging takes memory and descriptors too.
    }
  }
}
