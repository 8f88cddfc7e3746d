package dev.weft.train;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds SIGTERM back until a running job has left, and then passes it to the handler that was there
 * before. A shutdown hook would come too late, since the engine's own hook leaves the job at once.
 *
 * <p>The signal belongs to the process, so the list of its ranks is static. {@code sun.misc.Signal}
 * is reached by reflection because javac warns of any direct use, and that cannot be turned off.
 */
final class TerminationSignal implements AutoCloseable {
  private static final List<TerminationSignal> WATCHES = new ArrayList<>();

  /** The handler that this class has displaced, while it has. Guarded by the watches. */
  private static @Nullable Object previous;

  private final Runnable leave;
  private final Duration limit;
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile boolean received;

  private TerminationSignal(Runnable leave, Duration limit) {
    this.leave = leave;
    this.limit = limit;
  }

  /** Until the result is closed, SIGTERM runs {@code leave}, and waits at most {@code limit}. */
  static TerminationSignal watch(Runnable leave, Duration limit) {
    TerminationSignal watch = new TerminationSignal(leave, limit);
    synchronized (WATCHES) {
      WATCHES.add(watch);
      if (previous == null) {
        previous = Jdk.handle(Jdk.HANDLER);
      }
    }
    return watch;
  }

  boolean wasReceived() {
    return received;
  }

  @Override
  public void close() {
    synchronized (WATCHES) {
      WATCHES.remove(this);
      if (WATCHES.isEmpty()) {
        restoreHandler();
      }
    }
    closed.countDown();
  }

  private static void restoreHandler() {
    if (previous != null) {
      Object displaced = Jdk.handle(previous);
      // The program has set a handler of its own in the meantime.
      if (displaced != null && displaced != Jdk.HANDLER) {
        Jdk.handle(displaced);
      }
      previous = null;
    }
  }

  /** The JVM runs it on a new thread for each signal. */
  static void onSignal() throws InterruptedException, ReflectiveOperationException {
    long start = System.nanoTime();
    List<TerminationSignal> watches;
    synchronized (WATCHES) {
      watches = List.copyOf(WATCHES);
    }
    for (TerminationSignal watch : watches) {
      watch.received = true;
      watch.leave.run();
    }
    for (TerminationSignal watch : watches) {
      long left = TimeUnit.NANOSECONDS.convert(watch.limit) - (System.nanoTime() - start);
      if (!watch.closed.await(left, TimeUnit.NANOSECONDS)) {
        StepLoop.LOG.log(
            System.Logger.Level.WARNING,
            "Weft got SIGTERM, and this rank has not finished its step in time; see leaveWithin()");
      }
    }
    synchronized (WATCHES) {
      restoreHandler();
      Jdk.raise();
    }
  }

  private static final class Jdk {
    static final Class<?> SIGNAL;
    static final Class<?> HANDLER_TYPE;
    static final Object TERM;
    static final Object HANDLER;

    static {
      try {
        SIGNAL = Class.forName("sun.misc.Signal");
        HANDLER_TYPE = Class.forName("sun.misc.SignalHandler");
        TERM = SIGNAL.getConstructor(String.class).newInstance("TERM");
        MethodHandle target =
            MethodHandles.lookup()
                .findStatic(TerminationSignal.class, "onSignal", MethodType.methodType(void.class));
        HANDLER =
            MethodHandleProxies.asInterfaceInstance(
                HANDLER_TYPE, MethodHandles.dropArguments(target, 0, SIGNAL));
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("weft-train needs the JDK's module jdk.unsupported", e);
      }
    }

    /** Returns the displaced handler, or null if {@code -Xrs} keeps signals from Java. */
    static @Nullable Object handle(Object handler) {
      try {
        return SIGNAL.getMethod("handle", SIGNAL, HANDLER_TYPE).invoke(null, TERM, handler);
      } catch (InvocationTargetException reserved) {
        return null;
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(e.getMessage(), e);
      }
    }

    static void raise() throws ReflectiveOperationException {
      SIGNAL.getMethod("raise", SIGNAL).invoke(null, TERM);
    }
  }
}
