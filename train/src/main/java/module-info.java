/** Data-parallel training on Weft. Start at {@link dev.weft.train.GradientBuckets}. */
@org.jspecify.annotations.NullMarked
module dev.weft.train {
  requires com.fasterxml.jackson.core;
  requires transitive dev.weft;
  requires jdk.unsupported; // for SIGTERM

  exports dev.weft.train;
}
