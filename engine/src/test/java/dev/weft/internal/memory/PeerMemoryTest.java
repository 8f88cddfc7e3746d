package dev.weft.internal.memory;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.weft.internal.os.Pages;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class PeerMemoryTest {
  private final PeerMemory memory = PeerMemory.acquire(ProcessId.SELF);

  @AfterEach
  void release() {
    memory.release();
  }

  @Test
  void aViewIsASecondMappingThatIsMadeOnce() throws IOException {
    try (Arena arena = SharedArena.open()) {
      MemorySegment buffer = scramble(arena.allocate(Pages.HUGE), 1);
      MemorySegment view = memory.view(Region.of(buffer).handle());
      assertThat(view.address()).isNotEqualTo(buffer.address());
      assertThat(view.address() % Pages.HUGE).isZero();
      assertThat(view.getClass()).isEqualTo(MemorySegment.NULL.getClass());
      assertThat(view.mismatch(buffer)).isEqualTo(-1);
      assertThat(memory.view(Region.of(buffer).handle())).isSameAs(view);
    }
  }

  @Test
  void aMappingOfAClosedArenaKeepsItsLastContent() throws IOException {
    Mapping mapping;
    try (Arena arena = SharedArena.open()) {
      mapping = Mapping.of(ProcessId.SELF, Region.of(scramble(arena.allocate(9000), 2)).handle());
      assertThat(mapping.isClosed()).isFalse();
    }
    try (Arena next = SharedArena.open()) {
      next.allocate(9000).fill((byte) 1);
      assertThat(mapping.isClosed()).isTrue();
      assertThat(Pages.at(mapping.address(), 9000).mismatch(scramble(heap(9000), 2))).isEqualTo(-1);
    } finally {
      mapping.unmap();
    }
  }

  @Test
  void viewsOfClosedRegionsGoWhenAnotherIsMappedAndWhenIdle() throws IOException {
    List<Long> files = new ArrayList<>();
    for (int round = 0; round < 10; round++) {
      try (Arena arena = SharedArena.open()) {
        MemorySegment buffer = arena.allocate(100);
        memory.view(Region.of(buffer).handle());
        assertThat(files).noneMatch(OwnFiles::holds);
        files.add(OwnFiles.inodeOf(buffer));
      }
    }
    until(() -> !OwnFiles.holds(files.getLast()));
  }

  @Test
  void aReusedDescriptorOrProcessNumberIsNotMistakenForTheRegion() {
    try (Arena arena = SharedArena.open()) {
      long handle = Region.of(arena.allocate(100)).handle();
      long sameDescriptor = SharedFileHandle.of(50_000_000, SharedFileHandle.descriptor(handle));
      ProcessId samePid = new ProcessId(ProcessId.SELF.pid(), ~ProcessId.SELF.nonce());
      assertThatIOException().isThrownBy(() -> memory.view(sameDescriptor));
      assertThatIOException().isThrownBy(() -> Mapping.of(samePid, handle));
      assertThatIOException()
          .isThrownBy(() -> memory.view(SharedFileHandle.withRemapCount(handle, 1)));
      int standardOutput = 1;
      assertThatIOException().isThrownBy(() -> memory.view(SharedFileHandle.of(0, standardOutput)));
      assertThatIOException().isThrownBy(() -> memory.view(-1));
    }
  }
}
