package dev.weft.transport.verbs;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The numbered 4 KiB frames between two ranks, dealt over their cables in turn. A frame is sent
 * only against a credit for a posted receive, because UC drops a message that finds none. Every
 * frame returns credits.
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
  private final Cables cables;
  private final Header outgoing;
  private final Header incoming;
  private final Completion completion = new Completion();

  /** By request id: the send slots, then the receive slots. */
  private final boolean[] done = new boolean[2 * SLOTS];

  private long sent;
  private long completed;
  private long credited;
  private long received;
  private long announced;
  private long sentAtLastCheck;
  private long sentWithLastChaser;
  private @Nullable String failure;

  FrameChannel(List<Port> ports, boolean reliable) {
    this.ports = ports;
    this.reliable = reliable;
    slots = Registration.allocate(2L * SLOTS * FRAME_BYTES, ports, false);
    try {
      cables = new Cables(ports, reliable, SLOTS / ports.size());
    } catch (FabricException e) {
      slots.release();
      throw e;
    }
    outgoing = new Header(slots.memory());
    incoming = new Header(slots.memory());
    for (int slot = 0; slot < SLOTS; slot++) {
      postReceive(slot);
    }
  }

  Cables cables() {
    return cables;
  }

  boolean hasRoom() {
    return hasRoomBelow(SLOTS - RESERVED_SLOTS);
  }

  /** The frame that {@link #post} will send. Valid while there is room. */
  Header draft() {
    return outgoing.moveTo((sent % SLOTS) * FRAME_BYTES);
  }

  void post(int kind, int payloadBytes) {
    Header frame = draft();
    frame.set(Header.SEQUENCE, sent);
    frame.set(Header.RECEIVED, received);
    frame.set(Header.KIND, kind);
    frame.set(Header.PAYLOAD_LENGTH, payloadBytes);
    announced = received;
    int slot = (int) (sent++ % SLOTS);
    int cable = slot % ports.size();
    // On UC a message must be as long as its receive.
    int bytes = reliable ? Header.BYTES + payloadBytes : FRAME_BYTES;
    try {
      cables.get(cable).postSend(slot, address(slot), bytes, slots.localKey(ports.get(cable)));
    } catch (FabricException e) {
      fail(e.reason());
    }
  }

  long sent() {
    return sent;
  }

  /** How many frames have left for certain. */
  long delivered() {
    return Math.max(completed, credited);
  }

  void poll() {
    for (int cable = 0; cable < ports.size(); cable++) {
      Fabric.QueuePair queuePair = cables.get(cable);
      while (queuePair.poll(completion)) {
        if (completion.status == Completion.SUCCESS) {
          done[(int) completion.id] = true;
        } else {
          fail(completion.describeFailure(ports.get(cable).name()));
        }
      }
    }
    while (done[(int) (completed % SLOTS)]) {
      done[(int) (completed++ % SLOTS)] = false;
    }
  }

  /** The next frame in order, which stays the next until {@link #release}, or null. */
  @Nullable Header next() {
    int slot = (int) (received % SLOTS);
    if (!done[SLOTS + slot]) {
      return null;
    }
    Header frame = incoming.moveTo((long) (SLOTS + slot) * FRAME_BYTES);
    long sequence = frame.count(Header.SEQUENCE, received);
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
    credited = frame.count(Header.RECEIVED, credited);
    return frame;
  }

  void release() {
    int slot = (int) (received++ % SLOTS);
    done[SLOTS + slot] = false;
    postReceive(slot);
  }

  void returnCredits() {
    if (received - announced >= CREDIT_BATCH && hasRoomBelow(SLOTS)) {
      post(Header.CREDIT, 0);
    }
  }

  /**
   * Once sending has paused, follows the last frame on each cable with an empty one. If that last
   * frame was lost, the peer then sees the gap and need not wait for its timeout.
   */
  void exposeLoss() {
    if (sent == sentAtLastCheck && sent != sentWithLastChaser) {
      int chased = 0;
      for (; chased < ports.size() && hasRoom(); chased++) {
        post(Header.CREDIT, 0);
      }
      sentWithLastChaser = chased == ports.size() ? sent : -1;
    }
    sentAtLastCheck = sent;
  }

  void check() {
    if (failure != null) {
      throw new FabricException(failure);
    }
  }

  void close() {
    cables.close();
    slots.release();
  }

  private boolean hasRoomBelow(int limit) {
    return sent - credited < limit && sent - completed < SLOTS;
  }

  private void postReceive(int slot) {
    int cable = slot % ports.size();
    int key = slots.localKey(ports.get(cable));
    try {
      cables.get(cable).postReceive(SLOTS + slot, address(SLOTS + slot), FRAME_BYTES, key);
    } catch (FabricException e) {
      fail(e.reason());
    }
  }

  private long address(int id) {
    return slots.address((long) id * FRAME_BYTES);
  }

  private void fail(String reason) {
    if (failure == null) {
      failure = reason;
    }
  }
}
