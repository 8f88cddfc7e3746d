package dev.weft.internal.transport.verbs;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Carries numbered 4 KiB frames between two ranks, and uses their cables in turn. UC drops a
 * message for which no receive is posted, so a frame is sent only when the sender holds a credit,
 * which stands for one posted receive. Every frame tells the peer how many frames have been read,
 * and so returns credits.
 *
 * <p>A failure is kept for {@link #check}, so that the frames which came before it are still read.
 */
final class FrameChannel {
  /** Divisible by every number of cables, so that a slot keeps to one cable. */
  private static final int SLOTS = 48;

  /**
   * A frame that only returns credits is sent for this many, and may use the last {@link
   * #RESERVED_SLOTS}. Before those run out, the peer has answered one of them.
   */
  private static final int CREDIT_BATCH = 16;

  private static final int RESERVED_SLOTS = 4;
  private static final int FRAME_BYTES = Fabric.UNIT_BYTES;

  private final List<Port> ports;
  private final boolean reliable;
  private final Registration slots;
  private final QueuePairSet queuePairs;
  private final VerbsFrame outgoing;
  private final VerbsFrame incoming;
  private final WorkCompletion completion = new WorkCompletion();

  /** By request id: the send slots, then the receive slots. */
  private final boolean[] done = new boolean[2 * SLOTS];

  private long sent;
  private long completed;
  private long credited;
  private long received;
  private long announced;
  private long receivedWithLastPart;
  private long sentAtLastCheck;
  private long sentAtLastProbe;
  private @Nullable FabricException failure;
  private boolean closed;
  private @Nullable String breakage;

  FrameChannel(List<Port> ports, boolean reliable) {
    this.ports = ports;
    this.reliable = reliable;
    slots = Registration.allocate(2L * SLOTS * FRAME_BYTES, ports, false);
    try {
      outgoing = new VerbsFrame(slots.memory());
      incoming = new VerbsFrame(slots.memory());
      queuePairs = new QueuePairSet(ports, reliable, SLOTS / ports.size());
    } catch (RuntimeException | Error e) {
      slots.release();
      throw e;
    }
  }

  /** To be called once, before the queue pairs connect. */
  void postReceives() {
    for (int slot = 0; slot < SLOTS; slot++) {
      postReceive(slot);
    }
  }

  QueuePairSet queuePairs() {
    return queuePairs;
  }

  boolean hasRoom() {
    return hasRoomBelow(SLOTS - RESERVED_SLOTS);
  }

  /** The frame that {@link #post} will send. Valid while there is room. */
  VerbsFrame draft() {
    return outgoing.moveTo((sent % SLOTS) * FRAME_BYTES);
  }

  void post(int kind, int payloadBytes) {
    VerbsFrame frame = draft();
    frame.set(VerbsFrame.SEQUENCE, sent);
    frame.set(VerbsFrame.RECEIVED, received);
    frame.set(VerbsFrame.KIND, kind);
    frame.set(VerbsFrame.PAYLOAD_LENGTH, payloadBytes);
    announced = received;
    int slot = (int) (sent++ % SLOTS);
    int cable = slot % ports.size();
    // On UC a message must be as long as its receive.
    int bytes = reliable ? VerbsFrame.BYTES + payloadBytes : FRAME_BYTES;
    try {
      queuePairs.get(cable).postSend(slot, address(slot), bytes, slots.localKey(ports.get(cable)));
    } catch (FabricException e) {
      fail(e);
    }
  }

  long sent() {
    return sent;
  }

  /** How many frames have left for certain. */
  long delivered() {
    return Math.max(completed, credited);
  }

  /** How many frames the peer has taken for certain. */
  long credited() {
    return credited;
  }

  void poll() {
    for (int cable = 0; cable < ports.size(); cable++) {
      Fabric.QueuePair queuePair = queuePairs.get(cable);
      while (queuePair.poll(completion)) {
        if (completion.status == WorkCompletion.SUCCESS) {
          done[(int) completion.id] = true;
        } else {
          String operation = completion.id < SLOTS ? "a frame's send" : "a frame's receive";
          fail(completion.describeFailure(operation, ports.get(cable).name()));
        }
      }
    }
    while (done[(int) (completed % SLOTS)]) {
      done[(int) (completed++ % SLOTS)] = false;
    }
  }

  /** The next frame in order, which stays the next until {@link #release}, or null. */
  @Nullable VerbsFrame next() {
    int slot = (int) (received % SLOTS);
    if (!done[SLOTS + slot]) {
      return null;
    }
    VerbsFrame frame = incoming.moveTo((long) (SLOTS + slot) * FRAME_BYTES);
    long sequence = frame.count(VerbsFrame.SEQUENCE, received);
    if (sequence != received) {
      fail(
          "a message was lost on "
              + ports.get(slot % ports.size()).name()
              + ": frame "
              + sequence
              + " came in place of frame "
              + received);
      return null;
    }
    credited = frame.count(VerbsFrame.RECEIVED, credited);
    return frame;
  }

  void release() {
    int slot = (int) (received++ % SLOTS);
    done[SLOTS + slot] = false;
    int kind = incoming.get(VerbsFrame.KIND);
    if (kind == VerbsFrame.INLINE
        || kind == VerbsFrame.OFFER_DIRECT
        || kind == VerbsFrame.OFFER_STAGED) {
      receivedWithLastPart = received;
    }
    postReceive(slot);
  }

  /** Returns the credits of messages early, since their sender cannot leave the job before. */
  void confirmParts() {
    if (announced < receivedWithLastPart && hasRoom()) {
      post(VerbsFrame.CREDIT, 0);
    }
  }

  void returnCredits() {
    if (received - announced >= CREDIT_BATCH && hasRoomBelow(SLOTS)) {
      post(VerbsFrame.CREDIT, 0);
    }
  }

  /**
   * Once sending has paused, follows the last frame on each cable with an empty one. If that last
   * frame was lost, the peer then sees the gap and need not wait for its timeout.
   */
  void probeForLoss() {
    if (sent == sentAtLastCheck && sent != sentAtLastProbe) {
      int probed = 0;
      for (; probed < ports.size() && hasRoom(); probed++) {
        post(VerbsFrame.CREDIT, 0);
      }
      sentAtLastProbe = probed == ports.size() ? sent : -1;
    }
    sentAtLastCheck = sent;
  }

  void check() {
    if (failure != null) {
      throw failure;
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Why the channel was closed, or null if one end left in good order. */
  @Nullable String breakage() {
    return breakage;
  }

  void close(@Nullable String breakage) {
    this.breakage = breakage;
    closed = true;
    queuePairs.close();
    slots.release();
  }

  private boolean hasRoomBelow(int limit) {
    return sent - credited < limit && sent - completed < SLOTS;
  }

  private void postReceive(int slot) {
    int cable = slot % ports.size();
    int key = slots.localKey(ports.get(cable));
    try {
      queuePairs.get(cable).postReceive(SLOTS + slot, address(SLOTS + slot), FRAME_BYTES, key);
    } catch (FabricException e) {
      fail(e);
    }
  }

  private long address(int id) {
    return slots.address((long) id * FRAME_BYTES);
  }

  private void fail(String reason) {
    fail(new FabricException(reason));
  }

  private void fail(FabricException cause) {
    if (failure == null) {
      failure = cause;
    }
  }
}
