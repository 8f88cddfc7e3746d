package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's answers to processes that ask to join after the job has formed. Such a process may also
 * be early for the next job on the same port, and is then told to wait. It runs on the event loop.
 */
public final class Latecomers {
  /** How the answer to a latecomer begins. */
  static final String TOO_LATE = "its job has already formed";

  /** The answer to a newcomer. */
  public static final String CANNOT_GROW =
      "its job was started with Weft.init, and cannot grow; start every rank with Weft.join";

  private final Acceptor coordinatorPort;
  private final LauncherEnvironment launch;
  private final Set<Long> memberProcesses;
  private IntPredicate mayHaveFinished = rank -> true;
  private @Nullable Consumer<Acceptor.Incoming> observers;

  Latecomers(Acceptor coordinatorPort, LauncherEnvironment launch, Set<Long> memberProcesses) {
    this.coordinatorPort = coordinatorPort;
    this.launch = launch;
    this.memberProcesses = memberProcesses;
  }

  /** Takes the handler for observers that come to the coordinator's port. */
  public void passObserversTo(Consumer<Acceptor.Incoming> handler) {
    observers = handler;
  }

  void observe(Acceptor.Incoming incoming) {
    if (observers == null) {
      incoming.decline("it is still starting");
    } else {
      observers.accept(incoming);
    }
  }

  /** Takes a test of whether a rank may have left the job in good order. */
  public void judgeBy(IntPredicate test) {
    mayHaveFinished = test;
  }

  public void answer(Acceptor.Incoming incoming, ConnectRequest.ToJoin request) {
    int rank = request.rank();
    boolean early =
        !request.attempt().equals(launch.attempt())
            || memberProcesses.contains(request.process())
            || (rank > 0 && rank < launch.size() && mayHaveFinished.test(rank));
    incoming.decline(
        early
            ? "an earlier job is still running there"
            : (TOO_LATE + " with " + launch.size() + " ranks, and is running. Restart all ranks,")
                + " or give a new job another WEFT_ATTEMPT or port");
  }

  /** For an elastic job, which gives its own answers there. */
  public Acceptor port() {
    return coordinatorPort;
  }

  public void close() {
    coordinatorPort.close();
  }
}
