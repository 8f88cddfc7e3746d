package dev.weft.cuda;

import static dev.weft.cuda.NcclRanks.apart;
import static dev.weft.cuda.NcclRanks.auto;
import static dev.weft.cuda.NcclRanks.required;

import dev.weft.conformance.Conformance;
import dev.weft.conformance.Conformance.Effort;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.LocalRanks;

/** The conformance suite through NCCL, on the double or on real GPUs. */
final class NcclConformanceScenarios {
  @Scenario
  void oneRankConforms() {
    conform(required(1), true, MemoryKind.DEVICE);
  }

  @Scenario
  void twoRanksConformOnAnotherFrameworksMemory() {
    conform(required(2), true, MemoryKind.WRAPPED);
  }

  @Scenario
  void fourRanksOfOneHostGiveTheCanonicalResult() {
    conform(required(4), true, MemoryKind.DEVICE);
  }

  @Scenario
  void threeHostsConform() {
    conform(apart(required(3)), false, MemoryKind.DEVICE);
  }

  @Scenario
  void threeReproducibleHostsGiveTheCanonicalResult() {
    conform(apart(required(3)).with(config -> config.reproducible(true)), true, MemoryKind.DEVICE);
  }

  @Scenario
  void ranksThatMixDeviceAndHostMemoryConform() {
    conform(auto(3), true, MemoryKind.DEVICE, MemoryKind.DEVICE, MemoryKind.DEVICE);
  }

  @Scenario
  void ranksThatMixMemoryConformOverTcp() {
    conform(apart(auto(2)), true, MemoryKind.DEVICE, MemoryKind.DEVICE, MemoryKind.PINNED);
  }

  @Scenario
  void votesCrossEmulatedRdma() {
    var unused = auto(2);
    LocalRanks ranks = EmulatedFabric.mesh(2, EmulatedFabric.Profile.RC, 1).ranks();
    conform(ranks, true, MemoryKind.DEVICE, MemoryKind.DEVICE, MemoryKind.DEVICE);
  }

  private static void conform(LocalRanks ranks, boolean canonical, MemoryKind... kinds) {
    Effort effort = Effort.valueOf(System.getenv(ConformanceScenarios.EFFORT));
    Ranks.run(
        ranks,
        rank -> {
          try (CudaMemory memory = new CudaMemory(rank.gpu(), kinds)) {
            new Conformance(rank.world(), effort).reproducible(canonical).run(memory);
          }
        });
  }
}
