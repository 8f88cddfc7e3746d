package dev.weft.internal.transport.shm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.L_Result;

/**
 * A writer and a reader race on one shared-memory ring. These tests see only the reorderings that
 * this processor and compiler make. The engine's RingOrderingTest checks the fences on a model.
 */
public final class ShmRingStress {
  private static final int AREA_BYTES = 256;
  private static final long STAMP = 7;

  /** The words 1, 2, 3 and so on, which fill the payload area twice. */
  private static final MemorySegment MESSAGE =
      MemorySegment.ofArray(LongStream.rangeClosed(1, 2 * AREA_BYTES / 8).toArray());

  private ShmRingStress() {}

  /** Both ends of a new ring, and a buffer of the writer's that the reader can see. */
  private static final class Ends {
    final MemorySegment memory = Arena.ofAuto().allocate(ShmRingBuffer.PAYLOAD + AREA_BYTES, 64);
    final MemorySegment shared = MemorySegment.ofArray(new long[] {1});
    final MemorySegment received = MemorySegment.ofArray(new long[2 * AREA_BYTES / 8]);
    final RingWriter writer = new RingWriter(new ShmRingBuffer(memory.address(), AREA_BYTES), 1);
    final RingReader reader =
        new RingReader(new ShmRingBuffer(memory.address(), AREA_BYTES), 0, handle -> shared);

    void awaitMessage() {
      for (int polls = 1; !reader.arrived(); polls++) {
        pause(polls);
      }
    }

    long receiveWord() {
      reader.receive(received, 0, 8);
      return received.get(JAVA_LONG, 0);
    }
  }

  /** Spins so that the race stays close, and yields now and then in case the peer has no core. */
  private static void pause(int polls) {
    if (polls % 4096 == 0) {
      Thread.yield();
    }
  }

  @JCStressTest
  @Outcome(id = "7, 8, 1", expect = ACCEPTABLE, desc = "The stamp, length and body all arrived.")
  @Outcome(expect = FORBIDDEN, desc = "The reader saw the slot before its contents.")
  @State
  public static class MessageArrivesWholeBeforeTheClose {
    private final Ends ends = new Ends();

    @Actor
    public void write() {
      ends.writer.send(STAMP, 0, MESSAGE, 0, 8);
      ends.writer.end(false);
    }

    @Actor
    public void read(JJJ_Result result) {
      ends.awaitMessage();
      result.r1 = ends.reader.stamp();
      result.r2 = ends.reader.length();
      result.r3 = ends.receiveWord();
    }
  }

  @JCStressTest
  @Outcome(id = "512, -1", expect = ACCEPTABLE, desc = "All bytes arrived, and none differs.")
  @Outcome(expect = FORBIDDEN, desc = "A piece was read too early, or overwritten too early.")
  @State
  public static class PayloadWrapsRoundIntact {
    private final Ends ends = new Ends();

    @Actor
    public void write() {
      long bytes = MESSAGE.byteSize();
      for (int polls = 1; ends.writer.send(STAMP, 0, MESSAGE, 0, bytes) != bytes; polls++) {
        pause(polls);
      }
    }

    @Actor
    public void read(JJ_Result result) {
      ends.awaitMessage();
      long bytes = MESSAGE.byteSize();
      long filled = 0;
      for (int polls = 1; filled < bytes; polls++) {
        filled += ends.reader.receive(ends.received, filled, bytes - filled);
        pause(polls);
      }
      ends.reader.finish();
      result.r1 = ends.reader.length();
      result.r2 = ends.received.mismatch(MESSAGE);
    }
  }

  @JCStressTest
  @Outcome(id = "1", expect = ACCEPTABLE, desc = "The reader finished before the writer severed.")
  @Outcome(id = "refused", expect = ACCEPTABLE, desc = "The reader noticed the severing.")
  @Outcome(expect = FORBIDDEN, desc = "The reader accepted what was written after the severing.")
  @State
  public static class SeveredReferenceIsNotTrusted {
    private final Ends ends = new Ends();

    @Actor
    public void write() {
      ends.writer.sendReference(STAMP, 0, 1, 0, 8);
      ends.writer.end(true);
      ends.shared.set(JAVA_LONG, 0, 2);
    }

    @Actor
    public void read(L_Result result) {
      ends.awaitMessage();
      long word = ends.receiveWord();
      try {
        ends.reader.finish();
        result.r1 = word;
      } catch (LinkException severed) {
        result.r1 = "refused";
      }
    }
  }
}
