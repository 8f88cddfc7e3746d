package dev.weft.internal.transport.emulated;

import dev.weft.internal.transport.verbs.Endpoint;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.WorkCompletion;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One end of an emulated connection. A request's bytes move when either end next polls, and not
 * when it is posted, so that a source which is reused too early shows.
 */
final class EmulatedQueuePair implements Fabric.QueuePair {
  private static final int LONGEST_UNRELIABLE_MESSAGE = 16_773_120;

  /** How long RC goes on retrying towards a queue pair that is gone. */
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(30);

  /** Not a status: the request must wait. */
  private static final int BLOCKED = -1;

  private record Target(long address, int key) {}

  private record Request(
      long id, long address, int bytes, int key, boolean outgoing, @Nullable Target target) {}

  private record Outcome(Request request, int status, int bytes) {}

  private final EmulatedNetwork network;
  private final EmulatedDevice device;
  private final boolean reliable;
  private final int depth;
  private final int number;
  private final ArrayDeque<Request> sends = new ArrayDeque<>();
  private final ArrayDeque<Request> receives = new ArrayDeque<>();
  private final ArrayDeque<Outcome> outcomes = new ArrayDeque<>();

  /** The places in use in each queue, which are freed by polling. */
  private int sendLoad;

  private int receiveLoad;
  private boolean connected;
  private @Nullable EmulatedQueuePair peer;
  private boolean failed;
  private boolean closed;
  private long unresponsiveSince = System.nanoTime();

  /** Lets an idle poll skip the network's lock. */
  private volatile boolean mayHaveWork;

  EmulatedQueuePair(EmulatedNetwork network, EmulatedDevice device, boolean reliable, int depth) {
    this.network = network;
    this.device = device;
    this.reliable = reliable;
    this.depth = depth;
    number = network.opened();
    network.publish(number, this);
    device.adapter.queuePairs++;
  }

  @Override
  public Endpoint endpoint() {
    return new Endpoint(number, 0, 0, 0, 0, 0);
  }

  @Override
  public void connect(Endpoint other) {
    synchronized (network) {
      require(!connected && !closed, "a queue pair was connected twice, or after closing");
      connected = true;
      peer = network.find(other.number());
    }
  }

  @Override
  public void postReceive(long id, long address, int bytes, int key) {
    synchronized (network) {
      Request request = new Request(id, address, bytes, key, false, null);
      require(receiveLoad + load(request) <= depth, "a receive queue overflowed");
      receiveLoad += load(request);
      enqueue(receives, request);
    }
  }

  @Override
  public void postSend(long id, long address, int bytes, int key) {
    post(new Request(id, address, bytes, key, true, null));
  }

  @Override
  public void postWrite(
      long id, long address, int bytes, int key, long remoteAddress, int remoteKey) {
    post(new Request(id, address, bytes, key, true, new Target(remoteAddress, remoteKey)));
  }

  @Override
  public boolean poll(WorkCompletion into) {
    if (!mayHaveWork) {
      return false;
    }
    synchronized (network) {
      require(!closed, "a closed queue pair was polled");
      if (outcomes.isEmpty()) {
        transmit();
        if (peer != null && peer.leadsTo(this)) {
          peer.transmit();
        }
      }
      Outcome outcome = outcomes.poll();
      if (outcome == null) {
        mayHaveWork = !sends.isEmpty();
        return false;
      }
      Request request = outcome.request();
      sendLoad -= request.outgoing() ? load(request) : 0;
      receiveLoad -= request.outgoing() ? 0 : load(request);
      into.set(request.id(), outcome.status(), outcome.bytes());
      return true;
    }
  }

  @Override
  public void close() {
    synchronized (network) {
      if (closed) {
        network.noteViolation("a queue pair was closed twice");
        return;
      }
      closed = true;
      fail();
      mayHaveWork = true;
      device.adapter.queuePairs--;
      network.withdraw(number);
      network.closed();
    }
  }

  private void post(Request request) {
    synchronized (network) {
      require(connected, "a send was posted before connecting");
      require(sendLoad + load(request) <= depth, "a send queue overflowed");
      if (!reliable) {
        require(request.target() == null, "UC has no remote writes");
        require(request.bytes() <= LONGEST_UNRELIABLE_MESSAGE, "a UC message was too long");
        if (!failed && peer != null && !peer.failed) {
          require(
              peer.connected && peer.receives.size() > sends.size(),
              "a UC message was sent before its receive was posted");
        }
      }
      sendLoad += load(request);
      enqueue(sends, request);
    }
  }

  private void enqueue(ArrayDeque<Request> queue, Request request) {
    require(!closed, "a request was posted to a closed queue pair");
    queue.add(request);
    if (failed) {
      fail();
    }
    mayHaveWork = true;
    if (peer != null) {
      peer.mayHaveWork = true;
    }
  }

  private void transmit() {
    while (!sends.isEmpty()) {
      Request request = sends.getFirst();
      int status = deliver(request);
      if (status == BLOCKED) {
        return;
      }
      device.adapter.bytesSent += request.bytes();
      complete(sends.removeFirst(), status, 0);
    }
  }

  /** Moves one message, and returns the sender's status. */
  private int deliver(Request request) {
    // What the receiver does with a message, UC never reports to the sender.
    int lost = reliable ? WorkCompletion.RETRIES_EXCEEDED : WorkCompletion.SUCCESS;
    EmulatedQueuePair receiver = peer;
    if (receiver != null && !device.adapter.reaches(receiver.device.adapter)) {
      return lost;
    }
    if (receiver == null || receiver.failed || !receiver.leadsTo(this)) {
      long since = (receiver == null ? this : receiver).unresponsiveSince;
      return reliable && System.nanoTime() - since < RETRY_NANOS ? BLOCKED : lost;
    }
    Target target = request.target();
    if (target == null && receiver.receives.isEmpty()) {
      return reliable ? BLOCKED : lost;
    }
    if (network.faults().dropsMessage(device.adapter.rank, receiver.device.adapter.rank)) {
      return lost;
    }
    MemorySegment source = device.resolve(request.address(), request.bytes(), request.key(), false);
    if (source == null) {
      network.noteViolation("a message was sent from memory that is not registered");
      return WorkCompletion.PROTECTION_ERROR;
    }
    boolean taken =
        target == null
            ? receiver.accept(source)
            : copy(
                source,
                receiver.device.resolve(target.address(), request.bytes(), target.key(), true));
    return taken || !reliable ? WorkCompletion.SUCCESS : WorkCompletion.REMOTE_ACCESS_ERROR;
  }

  private boolean accept(MemorySegment message) {
    Request receive = receives.removeFirst();
    int bytes = (int) message.byteSize();
    int status = WorkCompletion.SUCCESS;
    if (reliable ? bytes > receive.bytes() : bytes != receive.bytes()) {
      status = WorkCompletion.LENGTH_ERROR;
    } else if (!copy(message, device.resolve(receive.address(), bytes, receive.key(), false))) {
      status = WorkCompletion.PROTECTION_ERROR;
    }
    complete(receive, status, bytes);
    return status == WorkCompletion.SUCCESS;
  }

  private boolean copy(MemorySegment source, @Nullable MemorySegment target) {
    if (target == null) {
      network.noteViolation("a message was aimed at memory that is not registered for it");
      return false;
    }
    try {
      target.copyFrom(source);
      return true;
    } catch (IllegalStateException e) {
      network.noteViolation("memory was freed while a request used it");
      return false;
    }
  }

  private void complete(Request request, int status, int bytes) {
    int planned = network.faults().statusOfCompletion(device.adapter.rank);
    int outcome = planned == WorkCompletion.SUCCESS ? status : planned;
    outcomes.add(new Outcome(request, outcome, bytes));
    mayHaveWork = true;
    if (outcome != WorkCompletion.SUCCESS) {
      fail();
    }
  }

  /** Enters the error state, which flushes every request. */
  private void fail() {
    if (!failed) {
      failed = true;
      unresponsiveSince = System.nanoTime();
    }
    while (!sends.isEmpty() || !receives.isEmpty()) {
      Request request = sends.isEmpty() ? receives.removeFirst() : sends.removeFirst();
      outcomes.add(new Outcome(request, WorkCompletion.FLUSHED, 0));
    }
  }

  private boolean leadsTo(EmulatedQueuePair other) {
    return Objects.equals(peer, other);
  }

  private int load(Request request) {
    return reliable ? 1 : Math.max(1, Math.ceilDiv(request.bytes(), Fabric.UNIT_BYTES));
  }

  private void require(boolean obeyed, String violation) {
    if (!obeyed) {
      throw network.refuse(violation + " on " + device.adapter.name);
    }
  }
}
