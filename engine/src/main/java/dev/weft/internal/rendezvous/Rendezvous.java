package dev.weft.internal.rendezvous;

import dev.weft.GroupAbortedException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.StartupExchange;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.text.MessageFormats;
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
public abstract class Rendezvous {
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
  public record Setup(
      EventLoop loop,
      AuthHandshake.Secret secret,
      LauncherEnvironment launch,
      @Nullable InetAddress chosen,
      Duration limit) {}

  final Setup setup;
  final EventLoop loop;
  final LauncherEnvironment launch;
  private final CompletableFuture<Membership> result = new CompletableFuture<>();

  Rendezvous(Setup setup) {
    this.setup = setup;
    loop = setup.loop();
    launch = setup.launch();
  }

  abstract void begin() throws IOException;

  abstract void timedOut();

  /** Frees what only the meeting needed. */
  abstract void adjourn();

  public final Membership attend() {
    loop.execute(
        () -> {
          loop.watchMemory((cause, lasting) -> runOut(cause), 0);
          loop.after(setup.limit().toNanos(), () -> step(this::timedOut));
          step(this::begin);
        });
    try {
      // This thread would only wait, while the loop opens the sockets.
      AuthHandshake.Secret.newMac();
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

  public static WeftException interrupted(int rank) {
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

  public static WeftException cannotStart(int rank, Throwable cause) {
    WeftException failure =
        new WeftException(
            "rank " + rank + " cannot start: " + MessageFormats.reason(cause), List.of(rank));
    failure.initCause(cause);
    return failure;
  }

  /** Fails the meeting because this process ran out of something. */
  final void runOut(Throwable shortage) {
    fail(StartupExchange.exhausted("rank " + launch.rank(), launch.rank(), shortage));
  }

  final void succeed(Membership membership) {
    adjourn();
    result.complete(membership);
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
            + MessageFormats.time(setup.limit())
            + ": "
            + what
            + ". Check that every rank was started with the same settings, or raise"
            + " WEFT_JOIN_TIMEOUT",
        culprits);
  }

  /** Opens the door at which the other ranks will reach this one. */
  final Acceptor doorAt(InetAddress advertised) throws IOException {
    return new Acceptor(
        loop, setup.secret(), new InetSocketAddress(LocalAddresses.bindable(advertised), 0));
  }
}
