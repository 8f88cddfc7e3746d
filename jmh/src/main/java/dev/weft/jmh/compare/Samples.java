package dev.weft.jmh.compare;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Holds the figures that the workers reported in each round. The median of a figure that was never
 * measured is NaN.
 */
final class Samples {
  static final String MICROS = "us";

  private record Key(Setup setup, Task task, String metric) {}

  private final Map<Key, List<Double>> values = new HashMap<>();

  /**
   * Takes a worker's line, {@code result TASK wrong=N METRIC=VALUE...}.
   *
   * @throws IllegalStateException if the result was wrong; its times are dropped
   */
  void add(Setup setup, String line) {
    List<String> words = List.of(line.strip().split(" ", -1));
    if (!words.get(2).equals("wrong=0")) {
      throw new IllegalStateException("wrong results in " + words.get(1));
    }
    for (String figure : words.subList(3, words.size())) {
      String[] parts = figure.split("=", -1);
      values
          .computeIfAbsent(
              new Key(setup, Task.parse(words.get(1)), parts[0]), k -> new ArrayList<>())
          .add(Double.parseDouble(parts[1]));
    }
  }

  List<Double> all(Setup setup, Task task, String metric) {
    return values.getOrDefault(new Key(setup, task, metric), List.of());
  }

  double micros(Setup setup, Task task) {
    return median(setup, task, MICROS);
  }

  double median(Setup setup, Task task, String metric) {
    List<Double> sorted = all(setup, task, metric).stream().sorted().toList();
    int size = sorted.size();
    return size == 0 ? Double.NaN : (sorted.get((size - 1) / 2) + sorted.get(size / 2)) / 2;
  }

  /** Half the distance from the fastest round to the slowest, as a share of the median. */
  double spread(Setup setup, Task task) {
    var range = all(setup, task, MICROS).stream().mapToDouble(value -> value).summaryStatistics();
    return (range.getMax() - range.getMin()) / 2 / micros(setup, task);
  }
}
