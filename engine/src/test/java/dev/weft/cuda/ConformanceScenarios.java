package dev.weft.cuda;

import dev.weft.conformance.Conformance;
import dev.weft.conformance.Conformance.Effort;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.LocalRanks;

/** The conformance suite over every kind of CUDA memory, on the double or a real GPU. */
final class ConformanceScenarios {
  /** The variable that passes the {@link Effort} to the child JVM. */
  static final String EFFORT = "CONFORMANCE_EFFORT";

  @Scenario
  void deviceMemoryConforms() {
    conform(LocalRanks.of(2), MemoryKind.DEVICE);
  }

  @Scenario
  void managedMemoryConforms() {
    conform(LocalRanks.of(2), MemoryKind.MANAGED);
  }

  @Scenario
  void pinnedMemoryConforms() {
    conform(LocalRanks.of(2), MemoryKind.PINNED);
  }

  @Scenario
  void pinnedArenaMemoryConforms() {
    conform(LocalRanks.of(2), MemoryKind.PINNED_ARENA);
  }

  @Scenario
  void wrappedMemoryConforms() {
    conform(LocalRanks.of(2), MemoryKind.WRAPPED);
  }

  @Scenario
  void mixedMemoryConformsAlone() {
    conform(LocalRanks.of(1), MemoryKind.values());
  }

  @Scenario
  void mixedMemoryConformsOverTcp() {
    conform(LocalRanks.of(3).with(config -> config.transport("tcp")), MemoryKind.values());
  }

  @Scenario
  void mixedMemoryConformsOverEmulatedRdma() {
    conform(EmulatedFabric.mesh(2, EmulatedFabric.Profile.RC, 1).ranks(), MemoryKind.values());
  }

  private static void conform(LocalRanks ranks, MemoryKind... kinds) {
    conform(Effort.valueOf(System.getenv(EFFORT)), ranks, kinds);
  }

  static void conform(Effort effort, LocalRanks ranks, MemoryKind... kinds) {
    Ranks.run(
        ranks,
        rank -> {
          try (CudaMemory memory = new CudaMemory(rank.gpu(), kinds)) {
            new Conformance(rank.world(), effort).run(memory);
          }
        });
  }
}
