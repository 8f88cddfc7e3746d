/** Data-parallel training on Weft. Start at {@link dev.weft.train.GradientBuckets}. */
@org.jspecify.annotations.NullMarked
module dev.weft.train {
  requires com.fasterxml.jackson.core;
  requires transitive dev.weft;

  exports dev.weft.train;
}
