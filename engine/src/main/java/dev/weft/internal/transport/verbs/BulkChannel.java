package dev.weft.internal.transport.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves the chunks of large messages, on a second queue pair of each cable. The receiver requests a
 * chunk. The sender writes it to the receiver's memory (RC), or sends it into a receive of the same
 * length (UC), and then sends a short numbered message, the seal. The receiver accepts a chunk only
 * when the seal with the expected number has come, so after a lost message it cannot mistake later
 * bytes for earlier ones.
 *
 * <p>To stop the device from touching the memory of a closed lane, {@link #restart} replaces the
 * queue pairs, which begins a new epoch. The other lanes then request their chunks again.
 */
final class BulkChannel {
  static final int LARGEST_CHUNK = 512 << 10;

  private static final int WORD_EPOCH = 0;
  static final int WORD_PART = 1;
  static final int WORD_OFFSET = 2;
  static final int WORD_BYTES = 3;
  private static final int WORD_CABLE = 4;
  private static final int WORD_ADDRESS = 5;
  private static final int WORD_KEY = 6;
  private static final int REQUEST_PAYLOAD_BYTES = 24;

  private static final int MOST_REQUESTED = 8;

  /** More than the peer may request, because a send's completion can lag behind its arrival. */
  private static final int MOST_SERVED = 2 * MOST_REQUESTED;

  private static final int SEAL_BYTES = 16;
  private static final int SEALS_PER_CABLE = MOST_SERVED + MOST_REQUESTED;

  /** Keeps a chunk of a seal's length from being mistaken for one. */
  private static final long SEAL_MARK = 0x5745_4654_9E37_79B9L;

  private static final long ID_DATA_OUT = 0;
  private static final long ID_SEAL_OUT = 1;
  private static final long ID_DATA_IN = 2;
  private static final long ID_SEAL_IN = 3;

  /** One cable's counts in the current epoch. */
  private static final class CableState {
    final ArrayDeque<BulkChunk> requested = new ArrayDeque<>(MOST_REQUESTED);
    long sealsReceived;
    long sealsAtLastCheck = -1;
    long sealsSent;
    int serving;
  }

  private final List<Port> ports;
  private final boolean reliable;
  private final FrameChannel frames;
  private final Registration seals;
  private final List<CableState> cableStates = new ArrayList<>();
  private final WorkCompletion completion = new WorkCompletion();
  private final BulkChunk echo = new BulkChunk(null);

  private @Nullable QueuePairSet queuePairs;
  private long epoch;
  private boolean routeOwed;
  private boolean connected;
  private int nextCable;
  private long served;
  private @Nullable FabricException failure;

  BulkChannel(List<Port> ports, boolean reliable, FrameChannel frames) {
    this.ports = ports;
    this.reliable = reliable;
    this.frames = frames;
    seals = Registration.allocate(Fabric.UNIT_BYTES, ports, false);
  }

  long served() {
    return served;
  }

  /**
   * Destroys the queue pairs, and with them every transfer under way, and makes new ones, or the
   * first.
   */
  void restart() {
    restartAt(epoch + 1);
  }

  void onRoute(VerbsFrame frame) {
    long theirs = frame.word(WORD_EPOCH);
    if (theirs > epoch) {
      restartAt(theirs);
    }
    if (theirs == epoch && queuePairs != null) {
      MemorySegment payload =
          frame.memory().asSlice(frame.payloadOffset(), frame.get(VerbsFrame.PAYLOAD_LENGTH));
      queuePairs.connect(ByteBuffer.wrap(payload.toArray(JAVA_BYTE)));
      connected = true;
    }
  }

  void announceRoute() {
    if (routeOwed && queuePairs != null && frames.hasRoom()) {
      byte[] endpoints = queuePairs.endpoints();
      VerbsFrame frame = frames.draft();
      frame.setWord(WORD_EPOCH, epoch);
      SegmentCopy.copy(
          MemorySegment.ofArray(endpoints),
          0,
          frame.memory(),
          frame.payloadOffset(),
          endpoints.length);
      frames.post(VerbsFrame.ROUTE, endpoints.length);
      routeOwed = false;
    }
  }

  /** Prepares for a chunk and asks the peer for it, if there is room for both. */
  boolean request(BulkChunk chunk) {
    int cable = nextCable;
    if (!canRequest(cable)) {
      return false;
    }
    nextCable = (cable + 1) % ports.size();
    VerbsFrame frame = expect(chunk, cable);
    frame.setWord(WORD_PART, chunk.part);
    frame.setWord(WORD_OFFSET, chunk.offsetInPart);
    frame.setWord(WORD_BYTES, chunk.bytes);
    frame.setWord(WORD_ADDRESS, chunk.address);
    frame.setWord(WORD_KEY, chunk.memory().remoteKey(ports.get(cable)));
    chunk.link().post(VerbsFrame.REQUEST, REQUEST_PAYLOAD_BYTES);
    return true;
  }

  /** Asks for one more seal on each cable that has stalled, which shows if the last was lost. */
  void probeForLoss() {
    for (int cable = 0; cable < cableStates.size(); cable++) {
      CableState cableState = cableStates.get(cable);
      BulkChunk last = cableState.requested.peekLast();
      boolean stalled = last != null && cableState.sealsReceived == cableState.sealsAtLastCheck;
      if (stalled && !echo.equals(last) && canRequest(cable)) {
        expect(echo, cable);
        frames.post(VerbsFrame.ECHO, REQUEST_PAYLOAD_BYTES);
      }
      cableState.sealsAtLastCheck = last == null ? -1 : cableState.sealsReceived;
    }
  }

  /** Whether a request or an echo was meant for queue pairs that have been replaced. */
  boolean isStale(VerbsFrame request) {
    return request.word(WORD_EPOCH) != epoch || queuePairs == null;
  }

  /** Answers a request with the bytes at an address, or returns false if the queue is full. */
  boolean serve(VerbsFrame request, Registration memory, long address) {
    int cable = (int) request.word(WORD_CABLE);
    if (cableStates.get(cable).serving == MOST_SERVED) {
      return false;
    }
    int bytes = (int) request.word(WORD_BYTES);
    int key = memory.localKey(ports.get(cable));
    if (reliable) {
      long target = request.word(WORD_ADDRESS);
      int targetKey = (int) request.word(WORD_KEY);
      queuePair(cable).postWrite(ID_DATA_OUT, address, bytes, key, target, targetKey);
    } else {
      queuePair(cable).postSend(ID_DATA_OUT, address, bytes, key);
    }
    served++;
    return seal(request);
  }

  /** Sends the next seal on a request's cable, or returns false if the queue is full. */
  boolean seal(VerbsFrame request) {
    int cable = (int) request.word(WORD_CABLE);
    CableState cableState = cableStates.get(cable);
    if (cableState.serving == MOST_SERVED) {
      return false;
    }
    long seal = outgoingSeal(cable, cableState.sealsSent);
    seals.memory().set(JAVA_LONG, seal, SEAL_MARK + epoch);
    seals.memory().set(JAVA_LONG, seal + 8, cableState.sealsSent++);
    cableState.serving++;
    int key = seals.localKey(ports.get(cable));
    queuePair(cable).postSend(ID_SEAL_OUT, seals.address(seal), SEAL_BYTES, key);
    return true;
  }

  void poll() {
    for (int cable = 0; cable < cableStates.size(); cable++) {
      CableState cableState = cableStates.get(cable);
      while (failure == null
          && (cableState.serving > 0 || !cableState.requested.isEmpty())
          && queuePair(cable).poll(completion)) {
        complete(cable, cableState);
      }
    }
  }

  /** Throws a failure, unless a restart has made it moot. */
  void check() {
    if (failure != null) {
      throw failure;
    }
  }

  void close() {
    destroyQueuePairs();
    seals.release();
  }

  private boolean canRequest(int cable) {
    return connected
        && !routeOwed
        && frames.hasRoom()
        && cableStates.get(cable).requested.size() < MOST_REQUESTED;
  }

  /** Posts the receives for a chunk, and begins the frame that asks for it. */
  private VerbsFrame expect(BulkChunk chunk, int cable) {
    CableState cableState = cableStates.get(cable);
    Port port = ports.get(cable);
    long seal = incomingSeal(cable, cableState.sealsReceived + cableState.requested.size());
    cableState.requested.add(chunk);
    chunk.state = BulkChunk.State.REQUESTED;
    try {
      Fabric.QueuePair queuePair = queuePair(cable);
      if (!reliable && chunk.bytes > 0) {
        queuePair.postReceive(
            ID_DATA_IN, chunk.address, chunk.bytes, chunk.memory().localKey(port));
      }
      queuePair.postReceive(ID_SEAL_IN, seals.address(seal), SEAL_BYTES, seals.localKey(port));
    } catch (FabricException e) {
      fail(e);
    }
    VerbsFrame frame = frames.draft();
    frame.setWord(WORD_EPOCH, epoch);
    frame.setWord(WORD_CABLE, cable);
    return frame;
  }

  private void complete(int cable, CableState cableState) {
    if (completion.status == WorkCompletion.LENGTH_ERROR && !reliable) {
      fail(describeFailure(cable) + ", as when a message was lost");
    } else if (completion.status != WorkCompletion.SUCCESS) {
      fail(describeFailure(cable));
    } else if (completion.id == ID_SEAL_OUT) {
      cableState.serving--;
    } else if (completion.id == ID_DATA_IN) {
      if (completion.bytes != cableState.requested.getFirst().bytes) {
        failForLoss(cable, cableState);
      }
    } else if (completion.id == ID_SEAL_IN) {
      long seal = incomingSeal(cable, cableState.sealsReceived);
      if (completion.bytes != SEAL_BYTES
          || seals.memory().get(JAVA_LONG, seal) != SEAL_MARK + epoch
          || seals.memory().get(JAVA_LONG, seal + 8) != cableState.sealsReceived) {
        failForLoss(cable, cableState);
        return;
      }
      cableState.sealsReceived++;
      cableState.requested.removeFirst().become(BulkChunk.State.LANDED);
    }
  }

  private String describeFailure(int cable) {
    String operation;
    if (completion.id == ID_DATA_OUT) {
      operation = reliable ? "an RDMA write of data" : "a send of data";
    } else if (completion.id == ID_DATA_IN) {
      operation = "a receive of data";
    } else {
      operation = completion.id == ID_SEAL_OUT ? "a seal's send" : "a seal's receive";
    }
    return completion.describeFailure(operation, ports.get(cable).name());
  }

  private void restartAt(long newEpoch) {
    destroyQueuePairs();
    epoch = newEpoch;
    routeOwed = true;
    failure = null;
    for (int cable = 0; cable < ports.size(); cable++) {
      cableStates.add(new CableState());
    }
    int perChunk = reliable ? 2 : LARGEST_CHUNK / Fabric.UNIT_BYTES + 1;
    try {
      queuePairs = new QueuePairSet(ports, reliable, MOST_SERVED * perChunk);
    } catch (FabricException e) {
      fail(e);
    }
  }

  private void destroyQueuePairs() {
    if (queuePairs != null) {
      queuePairs.close();
      queuePairs = null;
    }
    connected = false;
    for (CableState cableState : cableStates) {
      for (BulkChunk chunk : cableState.requested) {
        chunk.become(BulkChunk.State.WANTED);
      }
    }
    cableStates.clear();
  }

  private Fabric.QueuePair queuePair(int cable) {
    return Objects.requireNonNull(queuePairs).get(cable);
  }

  private static long outgoingSeal(int cable, long number) {
    return ((long) cable * SEALS_PER_CABLE + (number % MOST_SERVED)) * SEAL_BYTES;
  }

  private static long incomingSeal(int cable, long number) {
    return ((long) cable * SEALS_PER_CABLE + MOST_SERVED + (number % MOST_REQUESTED)) * SEAL_BYTES;
  }

  private void failForLoss(int cable, CableState cableState) {
    fail(
        "a message was lost on "
            + ports.get(cable).name()
            + ": something else came in place of piece "
            + cableState.sealsReceived);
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
