package dev.weft.internal.status;

import dev.weft.Metrics;
import dev.weft.internal.control.ObserverPort;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.recorder.dump.StackFrame;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import java.io.IOException;
import java.net.InetAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Answers observers on behalf of one rank. The control plane's thread only moves the frames. The
 * answers are made on a thread that exists while there are questions, so that a slow answer delays
 * no ping.
 */
public final class StatusServer implements AutoCloseable {
  /** Bounds the descriptors and the heap that observers can take from the program. */
  static final int MOST_OBSERVERS = 16;

  private static final long QUESTION_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long IDLE_SECONDS = 2;
  private static final int DUMP_BYTES = 1 << 20;

  /** Taking a stack stops its thread for a moment, so one that is making calls is left alone. */
  private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final ObserverPort port;
  private final Recorder recorder;
  private final Supplier<Activity> activity;
  private final Supplier<Metrics> metrics;
  private final @Nullable JobListing listing;

  // Only the event loop uses these.
  private final Set<Visit> visits = new HashSet<>();
  private @Nullable Executor worker;

  /** Begins to answer, and makes the job known to this user's {@code weft status} on this host. */
  public StatusServer(
      ObserverPort port,
      Recorder recorder,
      Supplier<Activity> activity,
      Supplier<Metrics> metrics) {
    this.port = port;
    this.recorder = recorder;
    this.activity = activity;
    this.metrics = metrics;
    port.open(this::admit);
    listing = JobListing.publish(port.membership(), port.credentials());
  }

  /** The connections end with the control plane. */
  @Override
  public void close() {
    if (listing != null) {
      listing.withdraw();
    }
  }

  private void admit(Acceptor.Incoming incoming) {
    if (visits.size() >= MOST_OBSERVERS) {
      incoming.decline("it is busy with " + MOST_OBSERVERS + " other observers");
    } else {
      visits.add(new Visit(incoming.admit()));
    }
  }

  private Executor worker() {
    if (worker == null) {
      String name = "weft-status-" + port.membership().self().rank();
      worker =
          new ThreadPoolExecutor(
              0,
              1,
              IDLE_SECONDS,
              TimeUnit.SECONDS,
              new LinkedBlockingQueue<>(),
              Thread.ofPlatform().name(name).daemon().factory());
    }
    return worker;
  }

  private Reply answer(Question.Subject subject) {
    try {
      if (subject == Question.Subject.DUMP && !HeapReserve.hasRoom(DUMP_BYTES)) {
        return Reply.none(Reach.REFUSED, "its heap has no room for a dump");
      }
      return new Reply(
          Reach.ANSWERED,
          switch (subject) {
            case MEMBERS -> MemberList.encode(port.membership(), new MessageEncoder()).toBytes();
            case SNAPSHOT -> snapshot().encode();
            case DUMP -> PackedDump.pack(recorder.capture());
          });
    } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError e) {
      return Reply.none(Reach.REFUSED, "it could not make its answer: " + e);
    }
  }

  private RankSnapshot snapshot() {
    long quiet = recorder.nanosSinceLatestCall();
    List<StackFrame> stack = quiet < QUIET_NANOS ? List.of() : recorder.stackOfLatestCaller();
    StackFrame top = stack.isEmpty() ? null : stack.getFirst();
    return new RankSnapshot(
        port.membership().epoch(),
        ProcessHandle.current().pid(),
        RankSnapshot.Totals.of(metrics.get()),
        quiet,
        top == null ? "" : top.name() + " (" + top.file() + ":" + top.line() + ")",
        activity.get());
  }

  /** One observer's connection, which the observer closes once it has its answer. */
  private final class Visit implements FramedSocket.Handler {
    private final FramedSocket connection;
    private EventLoop.Timer deadline;
    private boolean asked;

    Visit(FramedSocket connection) {
      this.connection = connection;
      deadline = port.loop().after(QUESTION_NANOS, this::end);
      connection.handOver(this);
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (asked) {
        end();
        return;
      }
      Question question = Question.decode(frame);
      asked = true;
      deadline.cancel();
      deadline = port.loop().after(question.limitNanos(), this::end);
      try {
        if (question.forwardTo() == Question.NOBODY) {
          worker().execute(() -> answerOnWorker(question.subject()));
        } else {
          forward(question);
        }
      } catch (OutOfMemoryError noThreadOrHeap) {
        // The event loop would take this for a shortage that endangers the job.
        send(Reply.none(Reach.REFUSED, "it has no memory or thread left for an answer"));
      }
    }

    private void answerOnWorker(Question.Subject subject) {
      try {
        Reply reply = answer(subject);
        port.loop().execute(() -> send(reply));
      } catch (OutOfMemoryError full) {
        // The observer's time runs out, and the program's handler of errors is not troubled.
      }
    }

    private void forward(Question question) {
      Membership members = port.membership();
      if (question.forwardTo() < 0 || question.forwardTo() >= members.size()) {
        send(Reply.none(Reach.REFUSED, "it knows no rank " + question.forwardTo()));
        return;
      }
      Member target = members.member(question.forwardTo());
      var unused =
          new Inquiry(
              port.loop(),
              port.credentials(),
              ObservedJob.seenFrom(InetAddress.getLoopbackAddress(), target),
              new ConnectRequest.ToObserve(0, target.id()),
              question.forwardedTo(Question.NOBODY),
              reply -> send(new Reply(Reach.ANSWERED, reply.encode())));
    }

    private void send(Reply reply) {
      connection.send(reply.encode());
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      end();
    }

    private void end() {
      deadline.cancel();
      connection.close();
      visits.remove(this);
    }
  }
}
