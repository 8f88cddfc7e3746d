package dev.weft.cuda;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.testing.LocalRanks;

/** The conformance suite at the effort that takes every call on device memory past one slice. */
final class ManySlicesScenarios {
  @Scenario
  void deviceMemoryConformsAcrossSlices() {
    ConformanceScenarios.conform(Effort.FULL, LocalRanks.of(2), MemoryKind.DEVICE);
  }
}
