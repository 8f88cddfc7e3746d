package dev.weft.internal.memory;

import static dev.weft.internal.transport.Traffic.heap;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.internal.os.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SharedArenaTest {
  @Test
  void allocationsAreZeroedAlignedDisjointAndInARegion() {
    SplittableRandom random = new SplittableRandom(1);
    try (Arena arena = SharedArena.open()) {
      for (int i = 0; i < 150; i++) {
        long bytes = i == 0 ? 0 : random.nextLong(1L << random.nextInt(23));
        long alignment = 1L << random.nextInt(i % 10 == 9 ? 24 : 8);
        MemorySegment segment = arena.allocate(bytes, alignment);
        assertThat(segment.byteSize()).isEqualTo(bytes);
        assertThat(segment.address() % alignment).isZero();
        assertThat(bytes < Pages.BYTES || segment.address() % Pages.BYTES == 0).isTrue();
        assertThat(segment.getClass()).isEqualTo(MemorySegment.NULL.getClass());
        assertThat(segment.scope()).isEqualTo(arena.scope());
        assertThat(segment.mismatch(heap(bytes))).isEqualTo(-1);
        assertThat(Region.of(segment)).isNotNull();
        segment.fill((byte) -1);
      }
    }
  }

  @Test
  void threadsAllocateAtOnceAndSmallBuffersShareFewRegions() {
    try (Arena arena = SharedArena.open()) {
      List<MemorySegment> segments =
          IntStream.range(0, 10_000).parallel().mapToObj(i -> arena.allocate(1000)).toList();
      assertThat(segments.stream().map(MemorySegment::address).distinct()).hasSize(10_000);
      assertThat(segments.stream().map(Region::of).distinct()).hasSizeLessThan(15);
    }
  }

  @Test
  void aSmallBufferBesideALargeOneReservesLittle() {
    try (Arena arena = SharedArena.open()) {
      assertThat(Region.of(arena.allocate(66 << 20)).byteSize()).isEqualTo(66 << 20);
      assertThat(Region.of(arena.allocate(8)).byteSize()).isLessThan(1 << 20);
    }
  }

  @Test
  void badRequestsAreRefusedAndTheArenaStaysUsable() {
    try (Arena arena = SharedArena.open()) {
      assertThatIllegalArgumentException().isThrownBy(() -> arena.allocate(-1));
      assertThatIllegalArgumentException().isThrownBy(() -> arena.allocate(8, 0));
      assertThatIllegalArgumentException().isThrownBy(() -> arena.allocate(8, 24));
      for (long bytes : new long[] {1L << 50, Long.MAX_VALUE}) {
        assertThatThrownBy(() -> arena.allocate(bytes))
            .isInstanceOf(WeftException.class)
            .hasMessageContaining(bytes + " bytes");
      }
      assertThatThrownBy(() -> arena.allocate(8, 1L << 62)).isInstanceOf(WeftException.class);
      assertThat(arena.allocate(8).get(JAVA_BYTE, 7)).isZero();
    }
  }

  @Test
  void aReservedArenaFreesItsMemoryAndLeavesZerosAtItsAddresses() {
    for (long bytes : new long[] {100, 3 << 20}) {
      Arena arena = SharedArena.openReserved(null);
      MemorySegment segment = arena.allocate(bytes).fill((byte) 1);
      long file = OwnFiles.inodeOf(segment);
      arena.close();
      assertThat(OwnFiles.holds(file)).isFalse();
      assertThatIllegalStateException().isThrownBy(() -> segment.get(JAVA_BYTE, 0));
      MemorySegment pointer = Pages.at(segment.address(), bytes);
      assertThat(pointer.mismatch(heap(bytes))).isEqualTo(-1);
      assertThat(pointer.fill((byte) 2).get(JAVA_BYTE, bytes - 1)).isEqualTo((byte) 2);
    }
  }

  @Test
  void aClosedArenaRefusesEverythingAndIsUnmapped() {
    Arena arena = SharedArena.open();
    MemorySegment segment = arena.allocate(3 << 20);
    long file = OwnFiles.inodeOf(segment);
    assertThat(OwnFiles.holds(file)).isTrue();
    arena.close();
    assertThat(OwnFiles.holds(file)).isFalse();
    assertThat(Region.of(segment)).isNull();
    assertThatIllegalStateException().isThrownBy(() -> segment.get(JAVA_BYTE, 0));
    assertThatIllegalStateException().isThrownBy(() -> arena.allocate(1));
    assertThatIllegalStateException().isThrownBy(arena::close);
  }

  @Test
  void slicesFindTheirOwnRegionAndOtherMemoryFindsNone() {
    try (Arena arena = SharedArena.open();
        Arena plain = Arena.ofConfined()) {
      Set<Region> regions = new HashSet<>();
      for (int i = 0; i < 5; i++) {
        MemorySegment whole = arena.allocate(Pages.HUGE);
        Region region = Region.of(whole);
        assertThat(region.segment()).isEqualTo(whole);
        assertThat(Region.of(whole.asSlice(Pages.HUGE - 1).asReadOnly())).isSameAs(region);
        assertThat(Region.of(Pages.at(whole.address() + 1, Pages.HUGE))).isNull();
        regions.add(region);
      }
      assertThat(regions).hasSize(5);
      assertThat(Region.of(plain.allocate(100))).isNull();
      assertThat(Region.of(heap(100))).isNull();
      assertThat(Region.of(MemorySegment.NULL)).isNull();
    }
  }

  @Test
  void anAttachmentIsMadeOnceAndReleasedWhileItsPagesAreStillThere() {
    List<Byte> seenAtRelease = new ArrayList<>();
    Object key = new Object();
    Region region;
    try (Arena arena = SharedArena.open()) {
      MemorySegment buffer = arena.allocate(Pages.BYTES);
      MemorySegment raw = Pages.at(buffer.address(), 1);
      Region.Attachment attachment = () -> seenAtRelease.add(raw.get(JAVA_BYTE, 0));
      region = Region.of(buffer);

      region.attach(key, unused -> attachment);
      assertThat(region.attach(key, unused -> () -> {})).isSameAs(attachment);
      region.cutOff(buffer.fill((byte) 1));
      assertThat(region.attachment(key)).isNull();

      region.attach(key, unused -> attachment);
      buffer.fill((byte) 2);
      Region.detachEverywhere(key);

      region.attach(key, unused -> attachment);
      buffer.fill((byte) 3);
    }
    assertThat(seenAtRelease).containsExactly((byte) 1, (byte) 2, (byte) 3);
    assertThatIllegalStateException().isThrownBy(() -> region.attach(key, unused -> () -> {}));
  }
}
