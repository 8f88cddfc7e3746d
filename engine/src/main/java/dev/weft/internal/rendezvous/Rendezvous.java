package dev.weft.internal.rendezvous;

import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.config.PortRange;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * What both sides of a rendezvous at a coordinator share: the time limit, the result, and the types
 * of their frames. In a rendezvous, every rank tells rank 0 its id and address, and gets those of
 * all the others. Apart from {@link #join}, it runs on the event loop.
 */
abstract class Rendezvous {
  /** Frames to the coordinator. */
  static final int REGISTER = 1;

  static final int WHO_IS_MISSING = 2;

  /** Frames from the coordinator. */
  static final int MEMBERS = 3;

  static final int MISSING = 4;

  /** The answer of a {@link RingReferrer} to a registration. */
  static final int REFERRAL = 5;

  private static final long LOOK_UP_MILLIS = 100;

  /**
   * What both sides of the rendezvous need.
   *
   * @param loop the rank's event loop
   * @param credentials the job's secret, and what encrypts
   * @param launch its place in the job
   * @param chosen the addresses that the settings tell it to advertise, if any
   * @param listed the addresses that its launcher has given it, if any
   * @param ports the ports that it may listen on, or null for any
   * @param limit how long it waits for the others
   * @param watch what looks for the running job meanwhile, if the job is elastic
   */
  record Setup(
      EventLoop loop,
      Credentials credentials,
      LauncherEnvironment launch,
      List<InetAddress> chosen,
      List<InetAddress> listed,
      @Nullable PortRange ports,
      Duration limit,
      @Nullable RunningJobWatch watch) {}

  final Setup setup;
  final EventLoop loop;
  final LauncherEnvironment launch;
  private final CompletableFuture<RendezvousResult> result = new CompletableFuture<>();

  Rendezvous(Setup setup) {
    this.setup = setup;
    loop = setup.loop();
    launch = setup.launch();
  }

  abstract void begin() throws IOException;

  abstract void timedOut();

  /** Runs again and again on the thread that waits, because a resolver can block for seconds. */
  void lookUpNames() {}

  /** Frees what only the rendezvous needed. */
  abstract void release();

  /** Blocks until the job has formed. */
  final RendezvousResult join() {
    loop.execute(
        () -> {
          loop.watchMemory(() -> {}, (cause, lasting) -> failForShortage(cause), 0);
          loop.after(setup.limit().toNanos(), () -> step(this::timedOut));
          step(this::begin);
        });
    try {
      // This thread would only wait, while the loop opens the sockets.
      beside(this::lookUpNames);
      beside(JobToken::newMac);
      beside(EventLoop::logger);
      while (true) {
        try {
          return result.get(LOOK_UP_MILLIS, TimeUnit.MILLISECONDS);
        } catch (TimeoutException stillForming) {
          beside(this::giveUpIfJobRuns);
          beside(this::lookUpNames);
        }
      }
    } catch (InterruptedException e) {
      WeftException failure = StartupErrors.interrupted(launch.rank());
      loop.execute(() -> fail(failure));
      throw failure;
    } catch (ExecutionException e) {
      RuntimeException failure = (RuntimeException) Objects.requireNonNull(e.getCause());
      failure.fillInStackTrace();
      throw failure;
    }
  }

  private void giveUpIfJobRuns() {
    RunningJobWatch watch = setup.watch();
    if (watch != null && watch.hasFoundMember()) {
      loop.execute(() -> fail(new WeftException("the job is already running", List.of())));
    }
  }

  private void beside(Runnable task) {
    try {
      task.run();
    } catch (IllegalArgumentException badSetting) {
      loop.execute(() -> fail(badSetting));
    } catch (RuntimeException | Error e) {
      loop.execute(() -> fail(StartupErrors.cannotStart(launch.rank(), e)));
    }
  }

  /** A part of the rendezvous that may fail it. */
  interface Step {
    void run() throws IOException;
  }

  final void step(Step step) {
    try {
      if (!result.isDone()) {
        step.run();
      }
    } catch (IOException | OutOfMemoryError e) {
      fail(StartupErrors.cannotStart(launch.rank(), e));
    } catch (RuntimeException e) {
      fail(e);
    }
  }

  /** Fails the rendezvous because this process ran out of something. */
  public final void failForShortage(Throwable shortage) {
    fail(StartupErrors.exhausted("rank " + launch.rank(), launch.rank(), shortage));
  }

  final void succeed(Membership membership, Acceptor acceptor, @Nullable Latecomers latecomers) {
    release();
    result.complete(
        new RendezvousResult(loop, setup.credentials(), membership, acceptor, latecomers));
  }

  final void fail(RuntimeException failure) {
    if (!result.isDone()) {
      release();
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

  /** Opens the port at which the other ranks will reach this one. */
  final Acceptor listenAt(List<InetAddress> advertised, long firstStep) throws IOException {
    InetAddress address = LocalAddresses.bindable(advertised);
    return Acceptor.inRange(loop, setup.credentials(), address, setup.ports(), firstStep);
  }
}
