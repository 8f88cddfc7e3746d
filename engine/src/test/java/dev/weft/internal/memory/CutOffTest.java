package dev.weft.internal.memory;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.os.Pages;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class CutOffTest {
  private static final long BYTES = 3 * Pages.HUGE;
  private static final long PAGE = Pages.BYTES;

  private final PeerMemory memory = PeerMemory.acquire(ProcessId.SELF);
  private final Arena arena = SharedArena.open();
  private final MemorySegment whole = scramble(arena.allocate(BYTES), 0);
  private final Region region = Region.of(whole);

  @AfterEach
  void release() {
    arena.close();
    memory.release();
  }

  @Test
  void anOldViewLosesExactlyTheWholePagesOfEachCutAndANewViewSeesEverything() throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    MemorySegment expected = heap(BYTES).copyFrom(whole);
    for (int round = 1; round <= 12; round++) {
      long start = random.nextLong(BYTES / 4);
      long bytes = 2 * PAGE + random.nextLong(round % 2 == 0 ? BYTES / 2 : 10 * PAGE);
      MemorySegment old = memory.view(region.handle());

      region.cutOff(whole.asSlice(start, bytes));
      assertThat(whole.mismatch(expected)).isEqualTo(-1);

      old.fill((byte) round);
      expected.asSlice(0, Pages.roundUp(start, PAGE)).fill((byte) round);
      expected.asSlice((start + bytes) & -PAGE).fill((byte) round);
      assertThat(whole.mismatch(expected)).isEqualTo(-1);

      expected.copyFrom(scramble(memory.view(region.handle()), round));
      assertThat(whole.mismatch(expected)).isEqualTo(-1);
    }
  }

  @Test
  void anOldHandleThatIsMappedOnlyLaterStillReachesTheOldPages() throws IOException {
    long handle = region.handle();
    region.cutOff(whole);
    memory.view(handle).fill((byte) 1);
    assertThat(whole.mismatch(scramble(heap(BYTES), 0))).isEqualTo(-1);
  }

  @Test
  void aBufferWithoutAWholePageChangesNothing() {
    long handle = region.handle();
    region.cutOff(whole.asSlice(1, 2 * PAGE - 2));
    assertThat(region.handle()).isEqualTo(handle);
  }

  @Test
  void repeatedCutsKeepOnlyThePagesThatTheLastOneLeft() throws IOException {
    MemorySegment first = memory.view(region.handle());
    region.cutOff(whole);
    MemorySegment second = memory.view(region.handle());
    assertThat(first.mismatch(whole)).isEqualTo(-1);
    region.cutOff(whole);
    assertThat(first.mismatch(heap(BYTES))).isEqualTo(-1);
    assertThat(second.mismatch(whole)).isEqualTo(-1);
    region.cutOff(whole);
    assertThat(second.mismatch(heap(BYTES))).isEqualTo(-1);
    assertThat(whole.mismatch(scramble(heap(BYTES), 0))).isEqualTo(-1);
  }

  @Test
  void aThreadThatWritesBesideTheBufferLosesNothing() {
    MemorySegment neighbour = whole.asSlice(0, 8).fill((byte) 0);
    AtomicBoolean stop = new AtomicBoolean();
    CompletableFuture<Long> increments =
        CompletableFuture.supplyAsync(
            () -> {
              long count = 0;
              for (; !stop.get(); count++) {
                neighbour.set(JAVA_LONG, 0, neighbour.get(JAVA_LONG, 0) + 1);
              }
              return count;
            });
    try {
      for (int i = 0; i < 50; i++) {
        region.cutOff(whole.asSlice(8, 8 * PAGE));
      }
    } finally {
      stop.set(true);
    }
    assertThat(increments.join()).isEqualTo(neighbour.get(JAVA_LONG, 0));
  }
}
