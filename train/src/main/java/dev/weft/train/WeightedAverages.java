package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Weighted averages over steps and ranks, such as a loss weighted by the examples behind each
 * value. Every rank gets the same bits. An instance is for one thread at a time.
 *
 * {@snippet :
 * metrics.add("loss", meanLoss, batch.length);          // at each step, with no communication
 * double loss = metrics.average(world).get("loss");     // now and then, on every rank
 * }
 */
public final class WeightedAverages {
  private static final String LABEL = "WeightedAverages.average";

  private final Map<String, Sum> sums = new LinkedHashMap<>();

  /** Starts with no values. */
  public WeightedAverages() {}

  /**
   * Averages one value from each rank. Every rank must call it.
   *
   * @param group the ranks
   * @param value this rank's value, which is ignored if its weight is 0
   * @param weight how much the value counts, 0 or more
   * @return the weighted average, or NaN if all weights are 0
   */
  public static double average(Group group, double value, double weight) {
    double[] sum = {weighted(value, weight), weight};
    Checks.notNull(group, "group").labelled(LABEL).allReduce(sum, ReduceOp.SUM);
    return sum[0] / sum[1];
  }

  /**
   * Averages all that the ranks have added, and starts afresh. Every rank must call it, but ranks
   * need not have added the same names, or any.
   *
   * @param group the ranks
   * @return the weighted average for each name that any rank added, or NaN where all weights were 0
   */
  public Map<String, Double> average(Group group) {
    Map<String, Sum> total = new LinkedHashMap<>();
    for (byte[] bytes : Checks.notNull(group, "group").labelled(LABEL).allGatherBytes(encode())) {
      for (ByteBuffer in = ByteBuffer.wrap(bytes); in.hasRemaining(); ) {
        byte[] name = new byte[in.getInt()];
        in.get(name);
        total
            .computeIfAbsent(new String(name, UTF_8), _ -> new Sum())
            .add(in.getDouble(), in.getDouble());
      }
    }
    sums.clear();
    Map<String, Double> averages = new LinkedHashMap<>();
    total.forEach((name, sum) -> averages.put(name, sum.values / sum.weights));
    return Collections.unmodifiableMap(averages);
  }

  /**
   * Notes a value on this rank.
   *
   * @param name the metric
   * @param value the value, which is ignored if its weight is 0
   * @param weight how much the value counts, 0 or more
   */
  public void add(String name, double value, double weight) {
    double weighted = weighted(value, weight);
    sums.computeIfAbsent(Checks.notNull(name, "name"), _ -> new Sum()).add(weighted, weight);
  }

  private byte[] encode() {
    int length = sums.keySet().stream().mapToInt(name -> 20 + name.getBytes(UTF_8).length).sum();
    ByteBuffer out = ByteBuffer.allocate(length);
    sums.forEach(
        (name, sum) -> {
          byte[] text = name.getBytes(UTF_8);
          out.putInt(text.length).put(text).putDouble(sum.values).putDouble(sum.weights);
        });
    return out.array();
  }

  private static double weighted(double value, double weight) {
    if (weight < 0 || !Double.isFinite(weight)) {
      throw new IllegalArgumentException("a weight must be finite and 0 or more, not " + weight);
    }
    // The mean over an empty batch is NaN, which must not spoil the other ranks' values.
    return weight == 0 ? 0 : value * weight;
  }

  private static final class Sum {
    double values;
    double weights;

    void add(double weightedValue, double weight) {
      values += weightedValue;
      weights += weight;
    }
  }
}
