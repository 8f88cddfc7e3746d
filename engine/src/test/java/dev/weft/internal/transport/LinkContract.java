package dev.weft.internal.transport;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every transport's links must do. A transport's test extends it. */
public abstract class LinkContract {
  private static final long[] LENGTHS = {
    0, 1, 7, 8, 9, 31, 32, 33, 64, 1000, 8191, 8193, 16_383, 16_384, 32_769, 65_408, 65_409, 65_536,
    130_816, 131_072, 1_000_003
  };

  protected final Arena shared = SharedArena.open();
  protected final Arena plain = Arena.ofShared();
  private final List<Link> links = new ArrayList<>();
  private List<Transport> transports = List.of();

  /** Rank 0's and rank 1's end of lane 0. */
  protected Link near;

  protected Link far;

  /** Starts one rank's transport. The ranks call it at the same time. */
  protected abstract Transport start(ControlChannel control);

  protected List<StubPeers> job() {
    return StubPeers.job(2, rank -> Map.of());
  }

  /** Opens a rank's end of a lane, which is closed after the test. */
  protected final Link open(int rank, Lane lane) {
    Link link = transports.get(rank).open(lane, 1 - rank);
    links.add(link);
    return link;
  }

  @BeforeEach
  protected void openLinks() {
    transports = StubPeers.onEach(job(), this::start);
    near = open(0, new Lane(0, 2));
    far = open(1, new Lane(0, 2));
  }

  @AfterEach
  protected void closeEverything() {
    links.forEach(Link::close);
    transports.forEach(Transport::close);
    plain.close();
    shared.close();
  }

  @Test
  protected void carriesEveryLengthBetweenEveryOrigin() {
    long longest = LENGTHS[LENGTHS.length - 1] + 3;
    List<MemorySegment> sources = origins(longest);
    sources.forEach(source -> scramble(source, 1));
    List<MemorySegment> targets = origins(longest);
    int stamp = 0;
    for (long bytes : LENGTHS) {
      for (int way = 0; way < 3 * 3 * 4; way++) {
        MemorySegment source = sources.get(way % 3).asSlice(stamp % 4, bytes).asReadOnly();
        MemorySegment target = targets.get(way / 3 % 3).asSlice(stamp % 3, bytes).fill((byte) 0);
        stamp++;
        complete(
            new Send(near, stamp, source, way / 9 % 2 == 0),
            new Receive(far, stamp, target, way / 18 * 50_000L));
        assertThat(target.mismatch(source)).as("%d bytes, way %d", bytes, way).isEqualTo(-1);
      }
    }
  }

  @Test
  protected void sendsFromAnOffset() {
    for (MemorySegment source : origins(100_000)) {
      scramble(source, 2);
      MemorySegment target = heap(70_000);
      Receive receive = new Receive(far, 5, target, 0);
      complete(new Send(near, 5, source, 29_999, 70_000, true), receive);
      assertThat(target.mismatch(source.asSlice(29_999, 70_000))).isEqualTo(-1);
    }
  }

  @Test
  protected void keepsOrderWhileBothEndsSendAndReceiveOnFourThreads() {
    MemorySegment pool = scramble(shared.allocate(400_000), 3);
    List<Runnable> roles =
        List.of(
            () -> sendRandomly(near, pool, 1),
            () -> sendRandomly(far, pool, 2),
            () -> receiveRandomly(far, pool, 1),
            () -> receiveRandomly(near, pool, 2));
    List<CompletableFuture<Void>> running = new ArrayList<>();
    for (Runnable role : roles) {
      running.add(CompletableFuture.runAsync(role, task -> Thread.ofPlatform().start(task)));
    }
    CompletableFuture.allOf(running.toArray(CompletableFuture<?>[]::new)).join();
  }

  @Test
  protected void letsTheBytesTakenBeOverwrittenUnlessZeroCopy() {
    for (MemorySegment source : origins(3 << 20)) {
      MemorySegment target = heap(source.byteSize());
      Send send = new Send(near, 1, scramble(source, 4), false);
      Receive receive = new Receive(far, 1, target, 0);
      until(
          () -> {
            long before = Math.max(0, send.taken());
            boolean sent = send.step() && near.drained();
            source.asSlice(before, Math.max(0, send.taken()) - before).fill((byte) 0);
            return receive.step() && sent;
          });
      assertThat(target.mismatch(scramble(source, 4))).isEqualTo(-1);
    }
  }

  @Test
  protected void movesNothingUntilThePeerOpensItsEnd() {
    Link early = open(0, new Lane(1, 2));
    Send send = new Send(early, 1, scramble(heap(100), 5), false);
    send.step();
    assertThat(early.arrived()).isFalse();
    MemorySegment target = heap(100);
    complete(send, new Receive(open(1, new Lane(1, 2)), 1, target, 0));
    assertThat(target.mismatch(scramble(heap(100), 5))).isEqualTo(-1);
  }

  @Test
  protected void aFullLaneBlocksNoOther() {
    MemorySegment source = scramble(plain.allocate(24 << 20), 6);
    Send stuck = new Send(near, 1, source, false);
    untilArrival(stuck);
    complete(
        new Send(open(0, new Lane(1, 64)), 2, heap(100_000), false),
        new Receive(open(1, new Lane(1, 64)), 2, heap(100_000), 0));
    MemorySegment target = plain.allocate(source.byteSize());
    complete(stuck, new Receive(far, 1, target, 0));
    assertThat(target.mismatch(source)).isEqualTo(-1);
  }

  @Test
  protected void whatWasDrainedOutlivesTheSender() {
    greet();
    for (int stamp = 0; stamp < 3; stamp++) {
      until(new Send(near, stamp, scramble(heap(stamp * 500L), stamp), false)::step);
    }
    until(near::drained);
    near.close();
    transports.getFirst().close();
    for (int stamp = 0; stamp < 3; stamp++) {
      MemorySegment target = heap(stamp * 500L);
      until(new Receive(far, stamp, target, 0)::step);
      assertThat(target.mismatch(scramble(heap(stamp * 500L), stamp))).isEqualTo(-1);
    }
    assertBreaks(far::arrived);
  }

  @Test
  protected void aSeveredLinkBreaksItsReader() {
    greet();
    near.sever();
    assertBreaks(far::arrived);
  }

  @Test
  protected void aSeveredLinkBreaksAWriterThatFillsIt() {
    greet();
    near.sever();
    MemorySegment source = plain.allocate(1 << 20);
    assertBreaks(() -> far.send(1, 1, source, 0, source.byteSize(), false) > source.byteSize());
  }

  @Test
  protected void aSourceThatChangesAfterSeveringIsNeverTrusted() {
    greet();
    MemorySegment source = scramble(shared.allocate(100_000), 7);
    untilArrival(new Send(near, 1, source, true));
    near.sever();
    source.fill((byte) 0);
    MemorySegment target = heap(100_000);
    try {
      until(new Receive(far, 1, target, 0)::step);
    } catch (LinkException refused) {
      assertThat(refused.peer()).isZero();
      return;
    }
    assertThat(target.mismatch(scramble(source, 7))).isEqualTo(-1);
  }

  @Test
  protected void anEndedLinkRefusesWorkAndMayBeEndedAgain() {
    near.sever();
    near.sever();
    near.close();
    assertThatThrownBy(near::arrived).isInstanceOf(LinkException.class);
    assertThatThrownBy(() -> near.send(1, 1, heap(8), 0, 8, false))
        .isInstanceOfSatisfying(LinkException.class, e -> assertThat(e.peer()).isEqualTo(1));
  }

  /** Sends a message each way, after which both ends are connected. */
  protected final void greet() {
    complete(new Send(near, 0, heap(0), false), new Receive(far, 0, heap(0), 0));
    complete(new Send(far, 0, heap(0), false), new Receive(near, 0, heap(0), 0));
  }

  /** Sends from rank 0 until rank 1 sees the start of the message. */
  protected final void untilArrival(Send send) {
    until(
        () -> {
          if (send.step()) {
            near.drained();
          }
          return far.arrived();
        });
  }

  /** Repeats a step of rank 1 that must never succeed, until it blames rank 0. */
  protected static void assertBreaks(BooleanSupplier step) {
    assertThatThrownBy(() -> until(step))
        .isInstanceOfSatisfying(LinkException.class, e -> assertThat(e.peer()).isZero());
  }

  private List<MemorySegment> origins(long bytes) {
    return List.of(shared.allocate(bytes), plain.allocate(bytes), heap(bytes));
  }

  private static List<MemorySegment> randomSlices(MemorySegment pool, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    List<MemorySegment> slices = new ArrayList<>();
    for (int i = 0; i < 600; i++) {
      slices.add(pool.asSlice(random.nextInt(100_000), random.nextInt(1 << random.nextInt(19))));
    }
    return slices;
  }

  private static void sendRandomly(Link link, MemorySegment pool, long seed) {
    int stamp = 0;
    for (MemorySegment slice : randomSlices(pool, seed)) {
      stamp++;
      until(new Send(link, stamp, slice, stamp % 3 == 0)::step);
    }
    until(link::drained);
  }

  private static void receiveRandomly(Link link, MemorySegment pool, long seed) {
    int stamp = 0;
    for (MemorySegment slice : randomSlices(pool, seed)) {
      stamp++;
      MemorySegment target = heap(slice.byteSize());
      until(new Receive(link, stamp, target, stamp % 2 * 4096L)::step);
      assertThat(target.mismatch(slice)).as("message %d", stamp).isEqualTo(-1);
    }
  }
}
