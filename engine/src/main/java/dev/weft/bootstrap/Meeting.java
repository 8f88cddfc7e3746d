package dev.weft.bootstrap;

import dev.weft.GroupAbortedException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** One rank's part in the meeting at the coordinator. It runs on the event loop. */
abstract class Meeting {
  /** Frames to the coordinator. */
  static final int CARD = 1;

  static final int WHO_IS_MISSING = 2;

  /** Frames from the coordinator. */
  static final int ROSTER = 3;

  static final int MISSING = 4;

  /**
   * What both sides of the meeting need.
   *
   * @param loop the rank's event loop
   * @param secret its token
   * @param launch its place in the job
   * @param chosen the address that the settings tell it to advertise, if any
   * @param limit how long it waits for the others
   */
  record Setup(
      EventLoop loop,
      Handshake.Secret secret,
      Launch launch,
      @Nullable InetAddress chosen,
      Duration limit) {}

  final Setup setup;
  final EventLoop loop;
  final Launch launch;
  private final CompletableFuture<Roster> result = new CompletableFuture<>();

  Meeting(Setup setup) {
    this.setup = setup;
    loop = setup.loop();
    launch = setup.launch();
  }

  abstract void begin() throws IOException;

  abstract void timedOut();

  /** Frees what only the meeting needed. */
  abstract void adjourn();

  final Roster attend() {
    loop.execute(
        () -> {
          loop.watchMemory((cause, lasting) -> runOut(cause), 0);
          loop.after(setup.limit().toNanos(), () -> step(this::timedOut));
          step(this::begin);
        });
    try {
      // This thread would only wait, while the loop opens the sockets.
      Handshake.Secret.newMac();
    } catch (RuntimeException | Error e) {
      loop.execute(() -> fail(cannotStart(launch.rank(), e)));
    }
    try {
      return result.get();
    } catch (InterruptedException e) {
      WeftException failure = interrupted(launch.rank());
      loop.execute(() -> fail(failure));
      throw failure;
    } catch (ExecutionException e) {
      RuntimeException failure = (RuntimeException) Objects.requireNonNull(e.getCause());
      failure.fillInStackTrace();
      throw failure;
    }
  }

  static WeftException interrupted(int rank) {
    Thread.currentThread().interrupt();
    return new GroupAbortedException(
        "rank " + rank + " was interrupted during start-up", List.of(rank));
  }

  /** A part of the meeting that may fail it. */
  interface Step {
    void run() throws IOException;
  }

  final void step(Step step) {
    try {
      if (!result.isDone()) {
        step.run();
      }
    } catch (IOException | OutOfMemoryError e) {
      fail(cannotStart(launch.rank(), e));
    } catch (RuntimeException e) {
      fail(e);
    }
  }

  static WeftException cannotStart(int rank, Throwable cause) {
    WeftException failure =
        new WeftException("rank " + rank + " cannot start: " + Words.reason(cause), List.of(rank));
    failure.initCause(cause);
    return failure;
  }

  /** Fails the meeting because this process ran out of something. */
  final void runOut(Throwable shortage) {
    fail(Startup.exhausted("rank " + launch.rank(), launch.rank(), shortage));
  }

  final void succeed(Roster roster) {
    adjourn();
    result.complete(roster);
  }

  final void fail(RuntimeException failure) {
    if (!result.isDone()) {
      adjourn();
      result.completeExceptionally(failure);
    }
  }

  final WeftTimeoutException timeout(String what, List<Integer> culprits) {
    return new WeftTimeoutException(
        "start-up timed out after "
            + Words.time(setup.limit())
            + ": "
            + what
            + ". Check that every rank was started with the same settings, or raise"
            + " WEFT_JOIN_TIMEOUT",
        culprits);
  }

  /** Opens the door at which the other ranks will reach this one. */
  final Door doorAt(InetAddress advertised) throws IOException {
    return new Door(loop, setup.secret(), new InetSocketAddress(Addresses.bindable(advertised), 0));
  }
}
