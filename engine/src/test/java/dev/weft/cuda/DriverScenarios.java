package dev.weft.cuda;

import static dev.weft.cuda.DriverDouble.ANY_DEVICE;
import static dev.weft.cuda.MemoryScenarios.assertRefused;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.internal.memory.SharedArena;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** Drivers that fail or lack something, outside any call. Only the double can play them. */
final class DriverScenarios {
  @Scenario(breaches = 2)
  void theDoubleIsStrict() throws IOException {
    long live = DriverDouble.liveObjects();
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0);
        Arena plain = Arena.ofConfined()) {
      assertThat(CudaDriver.cuMemAlloc_v2(plain.allocate(8), 8)).as("with no context").isNotZero();
      long pointer = framework.allocate(8);
      assertThat(protectionOf(pointer)).isEqualTo("---p");
      assertThat(framework.download(pointer, plain.allocate(8))).as("to pageable").isNotZero();

      MemorySegment pinned = gpu.newPinnedArena().allocate(8);
      framework.fillLater(pointer, 1, 8);
      framework.fillLater(pointer, 2, 4);
      assertThat(framework.download(pointer, pinned)).isZero();
      assertThat(pinned.toArray(JAVA_BYTE)).as("before anyone waited").containsOnly(0);
      gpu.useStream(framework.stream());
      assertThat(MemoryKind.read(gpu, pinned)).containsExactly(2, 2, 2, 2, 1, 1, 1, 1);
      assertThat(DriverDouble.liveObjects()).isGreaterThan(live);
    }
  }

  @Scenario
  void wrappingStopsWhereAReservationIsNoLongerMapped() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(0)) {
      long pointer = framework.allocate(8192);
      DriverDouble.unmap(pointer + 3072, 1024);
      assertThat(gpu.wrap(pointer + 72, 3000).byteSize()).isEqualTo(3000);
      assertRefused(() -> gpu.wrap(pointer + 72, 3001), "reserved but not mapped");
      assertRefused(() -> gpu.wrap(pointer, 8192), "Only 3072 of the 8192 bytes");
      assertThat(gpu.wrap(pointer + 4096, 4096).byteSize()).isEqualTo(4096);

      long pinned = gpu.newPinnedArena().allocate(6 << 20, 2 << 20).address();
      DriverDouble.unmap(pinned + (2 << 20), 2 << 20);
      assertRefused(() -> gpu.wrap(pinned + 8, 5 << 20), "Only 2097144 of the");
    }
  }

  @Scenario
  void errorsAreNamedAndLoseNothing() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Arena arena = gpu.newDeviceArena();
        Arena shared = SharedArena.open()) {
      DriverDouble.fail("cuMemAlloc_v2", ANY_DEVICE, 0, DriverDouble.OUT_OF_MEMORY);
      assertThatExceptionOfType(CudaException.class)
          .isThrownBy(() -> arena.allocate(64))
          .withMessage(
              "cuMemAlloc of 64 bytes failed with CUDA_ERROR_OUT_OF_MEMORY (2, reported by the"
                  + " double)")
          .matches(error -> error.result() == DriverDouble.OUT_OF_MEMORY);
      DriverDouble.fail("cuMemsetD8Async", ANY_DEVICE, 0, 12_345);
      assertThatExceptionOfType(CudaException.class)
          .isThrownBy(() -> arena.allocate(64))
          .withMessage("cuMemsetD8Async failed with an unknown result (12345)");
      assertThat(MemoryKind.read(gpu, arena.allocate(64))).containsOnly(0);

      MemorySegment segment = shared.allocate(8);
      DriverDouble.fail("cuMemHostRegister_v2", ANY_DEVICE, 0, DriverDouble.OUT_OF_MEMORY);
      assertThatExceptionOfType(CudaException.class).isThrownBy(() -> gpu.pin(segment));
      gpu.pin(segment);
      assertThat(gpu.devicePointer(segment)).isNotZero();
    }
  }

  @Scenario
  void oneFailedFreeDoesNotLeakTheRest() {
    try (Framework framework = new Framework(0)) {
      CudaDevice gpu = CudaDevice.open(0);
      Arena arena = gpu.newDeviceArena();
      framework.adopt(arena.allocate(8).address());
      assertThat(arena.allocate(8).byteSize()).isEqualTo(8);
      DriverDouble.fail("cuMemFree_v2", ANY_DEVICE, 0, DriverDouble.ILLEGAL_ADDRESS);
      assertThatExceptionOfType(CudaException.class)
          .isThrownBy(gpu::close)
          .withMessageContaining("cuMemFree failed with CUDA_ERROR_ILLEGAL_ADDRESS");
    }
  }

  @Scenario
  void aDriverWithoutDevicesSaysWhatToCheck() {
    DriverDouble.fail("cuInit", ANY_DEVICE, 0, CudaDriver.CUDA_ERROR_NO_DEVICE());
    assertThat(CudaDevice.count()).isZero();
    DriverDouble.fail("cuInit", ANY_DEVICE, 0, CudaDriver.CUDA_ERROR_NO_DEVICE());
    assertThatExceptionOfType(CudaException.class)
        .isThrownBy(() -> CudaDevice.open(0))
        .withMessageContainingAll("CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES");
  }

  @Scenario
  void managedMemoryThatTheCpuMustNotTouchIsDeviceMemory() {
    try (CudaDevice owner = CudaDevice.open(0)) {
      MemorySegment managed = owner.newManagedArena().allocateFrom(JAVA_BYTE, (byte) 9);
      DriverDouble.concurrentManagedAccess(false);
      try (CudaDevice gpu = CudaDevice.open(0)) {
        assertThatExceptionOfType(UnsupportedOperationException.class)
            .isThrownBy(gpu::newManagedArena);
        MemorySegment wrapped = gpu.wrap(managed.address(), 1);
        assertThatIllegalStateException().isThrownBy(() -> wrapped.get(JAVA_BYTE, 0));
        assertThat(MemoryKind.read(gpu, wrapped)).containsExactly(9);
      } finally {
        DriverDouble.concurrentManagedAccess(true);
      }
    }
  }

  @Scenario
  void aPointerOfAnotherGpuIsRefused() {
    try (CudaDevice gpu = CudaDevice.open(0);
        Framework framework = new Framework(1)) {
      assertRefused(() -> gpu.wrap(framework.allocate(8), 8), "CudaDevice.open(1)");
    }
  }

  private static String protectionOf(long address) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .map(line -> line.split(" ", 3))
        .filter(fields -> address < Long.parseUnsignedLong(fields[0].split("-", 2)[1], 16))
        .findFirst()
        .orElseThrow()[1];
  }
}
