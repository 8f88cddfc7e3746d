package dev.weft.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.internal.memory.SharedArena;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Memory and copies, on the double or a real GPU. */
final class MemoryScenarios {
  @Scenario
  void floatsAreScaledAndMeasuredInTheStreamsOrder() {
    float[] values = new float[70_001];
    long squares = 0;
    for (int i = 0; i < values.length; i++) {
      values[i] = i % 1000 - 500;
      squares += (i % 1000 - 500L) * (i % 1000 - 500L);
    }
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0)) {
      gpu.useStream(framework.stream());
      MemorySegment floats = gpu.newDeviceArena().allocate(4L * values.length + 4).asSlice(4);
      gpu.copy(MemorySegment.ofArray(values), floats);
      assertThat(gpu.sumOfSquares(floats)).isEqualTo((double) squares);
      assertThat(gpu.sumOfSquares(floats.asSlice(4, 4))).isEqualTo(499.0 * 499);
      assertThat(gpu.sumOfSquares(floats.asSlice(0, 0))).isZero();

      // The products are subnormal.
      gpu.scale(floats, 1e-42);
      float[] scaled = new float[values.length];
      gpu.copy(floats, MemorySegment.ofArray(scaled));
      for (int i = 0; i < values.length; i++) {
        values[i] = (float) (values[i] * 1e-42);
      }
      assertThat(scaled).isEqualTo(values);

      framework.fillLater(gpu.devicePointer(floats) + 400, 0xff, 4);
      assertThat(gpu.sumOfSquares(floats)).isNaN();
      gpu.scale(floats, 0);
      assertThat(gpu.sumOfSquares(floats)).isZero();

      assertRefused(() -> gpu.scale(floats.asSlice(2, 8), 2), "multiples of 4");
      assertRefused(() -> gpu.scale(floats.asReadOnly(), 2), "read-only");
      assertRefused(() -> gpu.sumOfSquares(MemorySegment.ofArray(values)), "not open memory");
    }
  }

  @Scenario
  void everyKindStartsZeroedAndKeepsWhatIsCopiedIn() {
    byte[] data = new byte[(5 << 20) + 3];
    new Random(1).nextBytes(data);
    try (CudaDevice gpu = CudaDevice.open(0)) {
      for (MemoryKind kind : MemoryKind.values()) {
        try (Arena arena = kind.open(gpu)) {
          MemorySegment first = kind.allocate(gpu, arena, data.length + 1).asSlice(1);
          MemorySegment second = kind.allocate(gpu, arena, data.length);
          assertThat(MemoryKind.read(gpu, first)).as("%s", kind).isEqualTo(new byte[data.length]);
          gpu.copy(MemorySegment.ofArray(data), first);
          gpu.copy(first.asReadOnly(), second);
          assertThat(MemoryKind.read(gpu, second)).as("%s", kind).isEqualTo(data);
        }
      }
    }
  }

  @Scenario
  void kernelsSeeEveryKindAtItsDevicePointer() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0)) {
      gpu.useStream(framework.stream());
      for (MemoryKind kind : MemoryKind.values()) {
        try (Arena arena = kind.open(gpu)) {
          MemorySegment segment = kind.allocate(gpu, arena, 4);
          framework.fillLater(gpu.devicePointer(segment.asSlice(1)), 7, 2);
          assertThat(MemoryKind.read(gpu, segment)).as("%s", kind).containsExactly(0, 7, 7, 0);
        }
      }
    }
  }

  @Scenario
  void touchingDeviceMemoryFromJavaThrows() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0);
        Arena arena = gpu.newDeviceArena()) {
      MemorySegment host = MemorySegment.ofArray(new byte[64]);
      for (MemorySegment whole :
          List.of(arena.allocate(128), gpu.wrap(framework.allocate(128), 128))) {
        MemorySegment segment = whole.asSlice(64);
        assertThat(segment.byteSize()).isEqualTo(64);
        assertThat(segment.address()).isEqualTo(gpu.devicePointer(whole) + 64);
        List<ThrowingCallable> accesses =
            List.of(
                () -> segment.get(JAVA_INT, 0),
                () -> segment.set(JAVA_INT, 0, 1),
                () -> JAVA_INT.varHandle().getAndAdd(segment, 0L, 1),
                () -> segment.fill((byte) 1),
                () -> segment.copyFrom(host),
                () -> host.copyFrom(segment),
                () -> segment.mismatch(host),
                () -> segment.toArray(JAVA_BYTE),
                () -> segment.getString(0),
                () -> segment.asByteBuffer().get(0),
                () -> segment.asByteBuffer().get(new byte[64]),
                () -> segment.reinterpret(8).get(JAVA_INT, 0),
                () -> arena.allocateFrom(JAVA_INT, 1, 2));
        accesses.forEach(access -> assertThatIllegalStateException().isThrownBy(access));
      }
    }
  }

  @Scenario
  void arenasHonourTheArenaContract() {
    try (CudaDevice gpu = CudaDevice.open(0)) {
      for (Arena arena :
          List.of(gpu.newDeviceArena(), gpu.newManagedArena(), gpu.newPinnedArena())) {
        assertThat(arena.allocate(0).byteSize()).isZero();
        MemorySegment aligned = arena.allocate(100, 1 << 16);
        assertThat(aligned.address() % (1 << 16)).isZero();
        assertThat(aligned.scope()).isEqualTo(arena.scope());
        assertThatIllegalArgumentException().isThrownBy(() -> arena.allocate(-1));
        assertThatIllegalArgumentException().isThrownBy(() -> arena.allocate(8, 3));
        assertThatExceptionOfType(CudaException.class)
            .isThrownBy(() -> arena.allocate(Long.MAX_VALUE, 4096))
            .withMessageContaining("bytes failed with CUDA_ERROR_");
        arena.close();
        assertThatIllegalStateException().isThrownBy(() -> aligned.get(JAVA_INT, 0));
        assertThatIllegalStateException().isThrownBy(() -> MemoryKind.read(gpu, aligned));
        assertThatIllegalStateException().isThrownBy(() -> arena.allocate(8));
        assertThatIllegalStateException().isThrownBy(arena::close);
      }
    }
  }

  @Scenario
  void closingTheDeviceFreesWhatWasLeftOpen() {
    try (Arena shared = SharedArena.open()) {
      CudaDevice gpu = CudaDevice.open(0);
      MemorySegment managed = gpu.newManagedArena().allocate(8);
      assertThat(gpu.newDeviceArena().allocate(8).byteSize()).isEqualTo(8);
      MemorySegment pinned = shared.allocateFrom(JAVA_INT, 5);
      gpu.pin(pinned);
      gpu.close();
      gpu.close();
      assertThat(managed.scope().isAlive()).isFalse();
      assertThat(pinned.get(JAVA_INT, 0)).isEqualTo(5);
      assertThatIllegalStateException().isThrownBy(gpu::newDeviceArena);
      assertThatIllegalStateException().isThrownBy(() -> gpu.pin(pinned));
    }
  }

  @Scenario
  void anyThreadMayCall() throws Exception {
    try (CudaDevice gpu = CudaDevice.open(0);
        Arena arena = gpu.newDeviceArena();
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      MemorySegment segment = threads.submit(() -> arena.allocate(2)).get();
      threads.submit(() -> gpu.copy(MemorySegment.ofArray(new byte[] {1, 2}), segment)).get();
      assertThat(MemoryKind.read(gpu, segment)).containsExactly(1, 2);
    }
  }

  @Scenario
  void wrappingFindsOutWhatAPointerIs() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0);
        Arena plain = Arena.ofConfined()) {
      for (MemoryKind kind : List.of(MemoryKind.MANAGED, MemoryKind.PINNED)) {
        try (Arena arena = kind.open(gpu)) {
          MemorySegment owned = arena.allocateFrom(JAVA_INT, 3, 4);
          assertThat(gpu.wrap(gpu.devicePointer(owned) + 4, 4).get(JAVA_INT, 0)).isEqualTo(4);
        }
      }
      assertThat(gpu.wrap(0, 0).byteSize()).isZero();
      long pointer = framework.allocate(1024);
      assertRefused(() -> gpu.wrap(pointer + 24, 1L << 40), "The allocation has");
      assertRefused(() -> gpu.wrap(pointer, -1), "negative");
      assertRefused(() -> gpu.wrap(plain.allocate(8).address(), 8), "is not CUDA memory");
    }
  }

  @Scenario
  void badArgumentsAreExplained() {
    assertRefused(() -> CudaDevice.open(-1), "There is no GPU -1");
    assertRefused(() -> CudaDevice.open(CudaDevice.count()), "this process sees");
    try (CudaDevice gpu = CudaDevice.open(0);
        CudaDevice other = CudaDevice.open(0);
        Arena arena = gpu.newDeviceArena();
        Arena shared = SharedArena.open()) {
      MemorySegment device = arena.allocate(16);
      MemorySegment heap = MemorySegment.ofArray(new byte[16]);
      MemorySegment zeroCopy = shared.allocate(16);
      assertRefused(() -> gpu.pin(heap), "Group.newArena()");
      assertRefused(() -> gpu.pin(null), "null");
      assertRefused(() -> gpu.devicePointer(zeroCopy), "pin it here");
      gpu.pin(zeroCopy);
      gpu.pin(zeroCopy);
      assertRefused(() -> other.pin(zeroCopy), "Another CudaDevice");
      assertRefused(() -> gpu.devicePointer(shared.allocate(4 << 20)), "pin() first");
      assertRefused(() -> other.copy(device, heap), "another CudaDevice");
      assertRefused(() -> gpu.copy(device, heap.asSlice(1)), "16 bytes and the target 15");
      assertRefused(() -> gpu.copy(heap, device.asReadOnly()), "read-only");
      assertRefused(() -> gpu.copy(device.asSlice(0, 8), device.asSlice(4, 8)), "overlap");
    }
  }

  static void assertRefused(ThrowingCallable call, String message) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
  }
}
