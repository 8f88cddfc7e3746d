package dev.weft.djl;

import dev.weft.train.Compression;
import java.util.List;

/** How a trainer makes its steps. The limit of the norm is infinite where nothing is clipped. */
record StepSettings(
    Compression compression, double maxNorm, boolean skipsNonFinite, boolean sharded) {
  /** Whether no parameter can be updated before all gradients have been averaged. */
  boolean needsNorm() {
    return skipsNonFinite || Double.isFinite(maxNorm);
  }

  boolean skips(double norm) {
    return skipsNonFinite && !Double.isFinite(norm);
  }

  List<String> describe() {
    return List.of(
        "compression(" + compression + ")",
        Double.isFinite(maxNorm) ? "clipNorm(" + maxNorm + ")" : "no clipNorm()",
        skipsNonFinite ? "skipNonFinite()" : "no skipNonFinite()",
        sharded ? "shardOptimizer()" : "no shardOptimizer()");
  }
}
