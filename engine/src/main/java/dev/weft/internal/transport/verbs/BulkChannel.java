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
 * Moves the pieces of large messages, on a second queue pair of each cable. The receiver asks for a
 * piece; the sender writes it (RC) or sends it into a receive of the same length (UC), and then
 * sends a numbered seal. A piece counts only once its own seal has come, so a lost message cannot
 * pass later bytes off as earlier ones.
 *
 * <p>To cut the device off from one lane's memory, {@link #restart} replaces the queue pairs. The
 * other lanes ask for their pieces again.
 */
final class BulkChannel {
  static final int LARGEST_PIECE = 512 << 10;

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

  /** Keeps a piece of a seal's length from being mistaken for one. */
  private static final long SEAL_MARK = 0x5745_4654_9E37_79B9L;

  private static final long ID_DATA_OUT = 0;
  private static final long ID_SEAL_OUT = 1;
  private static final long ID_DATA_IN = 2;
  private static final long ID_SEAL_IN = 3;

  /** One cable's counts in the current epoch. */
  private static final class Track {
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
  private final List<Track> tracks = new ArrayList<>();
  private final WorkCompletion completion = new WorkCompletion();
  private final BulkChunk echo = new BulkChunk(null);

  private @Nullable QueuePairSet cables;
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
    if (theirs == epoch && cables != null) {
      MemorySegment payload =
          frame.memory().asSlice(frame.payloadOffset(), frame.get(VerbsFrame.PAYLOAD_LENGTH));
      cables.connect(ByteBuffer.wrap(payload.toArray(JAVA_BYTE)));
      connected = true;
    }
  }

  void announceRoute() {
    if (routeOwed && cables != null && frames.hasRoom()) {
      byte[] endpoints = cables.endpoints();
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

  /** Prepares for a piece and asks the peer for it, if there is room for both. */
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
  void exposeLoss() {
    for (int cable = 0; cable < tracks.size(); cable++) {
      Track track = tracks.get(cable);
      BulkChunk last = track.requested.peekLast();
      boolean stalled = last != null && track.sealsReceived == track.sealsAtLastCheck;
      if (stalled && !echo.equals(last) && canRequest(cable)) {
        expect(echo, cable);
        frames.post(VerbsFrame.ECHO, REQUEST_PAYLOAD_BYTES);
      }
      track.sealsAtLastCheck = last == null ? -1 : track.sealsReceived;
    }
  }

  /** Whether a request or an echo was meant for queue pairs that have been replaced. */
  boolean isStale(VerbsFrame request) {
    return request.word(WORD_EPOCH) != epoch || cables == null;
  }

  /** Answers a request with the bytes at an address, or returns false if the queue is full. */
  boolean serve(VerbsFrame request, Registration memory, long address) {
    int cable = (int) request.word(WORD_CABLE);
    if (tracks.get(cable).serving == MOST_SERVED) {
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
    Track track = tracks.get(cable);
    if (track.serving == MOST_SERVED) {
      return false;
    }
    long seal = outgoingSeal(cable, track.sealsSent);
    seals.memory().set(JAVA_LONG, seal, SEAL_MARK + epoch);
    seals.memory().set(JAVA_LONG, seal + 8, track.sealsSent++);
    track.serving++;
    int key = seals.localKey(ports.get(cable));
    queuePair(cable).postSend(ID_SEAL_OUT, seals.address(seal), SEAL_BYTES, key);
    return true;
  }

  void poll() {
    for (int cable = 0; cable < tracks.size(); cable++) {
      Track track = tracks.get(cable);
      while (failure == null
          && (track.serving > 0 || !track.requested.isEmpty())
          && queuePair(cable).poll(completion)) {
        complete(cable, track);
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
        && tracks.get(cable).requested.size() < MOST_REQUESTED;
  }

  /** Posts the receives for a piece, and begins the frame that asks for it. */
  private VerbsFrame expect(BulkChunk chunk, int cable) {
    Track track = tracks.get(cable);
    Port port = ports.get(cable);
    long seal = incomingSeal(cable, track.sealsReceived + track.requested.size());
    track.requested.add(chunk);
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

  private void complete(int cable, Track track) {
    if (completion.status == WorkCompletion.LENGTH_ERROR && !reliable) {
      fail(describeFailure(cable) + ", as when a message was lost");
    } else if (completion.status != WorkCompletion.SUCCESS) {
      fail(describeFailure(cable));
    } else if (completion.id == ID_SEAL_OUT) {
      track.serving--;
    } else if (completion.id == ID_DATA_IN) {
      if (completion.bytes != track.requested.getFirst().bytes) {
        failForLoss(cable, track);
      }
    } else if (completion.id == ID_SEAL_IN) {
      long seal = incomingSeal(cable, track.sealsReceived);
      if (completion.bytes != SEAL_BYTES
          || seals.memory().get(JAVA_LONG, seal) != SEAL_MARK + epoch
          || seals.memory().get(JAVA_LONG, seal + 8) != track.sealsReceived) {
        failForLoss(cable, track);
        return;
      }
      track.sealsReceived++;
      track.requested.removeFirst().become(BulkChunk.State.LANDED);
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
      tracks.add(new Track());
    }
    int perPiece = reliable ? 2 : LARGEST_PIECE / Fabric.UNIT_BYTES + 1;
    try {
      cables = new QueuePairSet(ports, reliable, MOST_SERVED * perPiece);
    } catch (FabricException e) {
      fail(e);
    }
  }

  private void destroyQueuePairs() {
    if (cables != null) {
      cables.close();
      cables = null;
    }
    connected = false;
    for (Track track : tracks) {
      for (BulkChunk chunk : track.requested) {
        chunk.become(BulkChunk.State.WANTED);
      }
    }
    tracks.clear();
  }

  private Fabric.QueuePair queuePair(int cable) {
    return Objects.requireNonNull(cables).get(cable);
  }

  private static long outgoingSeal(int cable, long number) {
    return ((long) cable * SEALS_PER_CABLE + (number % MOST_SERVED)) * SEAL_BYTES;
  }

  private static long incomingSeal(int cable, long number) {
    return ((long) cable * SEALS_PER_CABLE + MOST_SERVED + (number % MOST_REQUESTED)) * SEAL_BYTES;
  }

  private void failForLoss(int cable, Track track) {
    fail(
        "a message was lost on "
            + ports.get(cable).name()
            + ": something else came in place of piece "
            + track.sealsReceived);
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
