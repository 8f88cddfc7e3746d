package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToDoubleFunction;

/** Models whose parameters are named p0, p1 and so on, and access to their memory. */
final class TestModels {
  private TestModels() {}

  static GradientBuckets.Builder model(Group group, long... sizes) {
    GradientBuckets.Builder builder = GradientBuckets.builder(group);
    for (int p = 0; p < sizes.length; p++) {
      builder.add("p" + p, sizes[p]);
    }
    return builder;
  }

  /** A job with one rank for each letter, which names its host. */
  static LocalRanks onHosts(String hosts) {
    return LocalRanks.of(hosts.length())
        .withEach((config, rank) -> config.set("WEFT_HOST_ID", hosts.substring(rank, rank + 1)));
  }

  static void set(MemorySegment floats, IntToDoubleFunction value) {
    for (int i = 0; i < floats.byteSize() / Float.BYTES; i++) {
      floats.setAtIndex(JAVA_FLOAT, i, (float) value.applyAsDouble(i));
    }
  }

  static void add(MemorySegment floats, double value) {
    set(floats, i -> floats.getAtIndex(JAVA_FLOAT, i) + value);
  }

  static float[] values(MemorySegment floats) {
    return floats.toArray(JAVA_FLOAT);
  }

  static float[] expected(long size, IntToDoubleFunction value) {
    float[] floats = new float[(int) size];
    set(MemorySegment.ofArray(floats), value);
    return floats;
  }
}
