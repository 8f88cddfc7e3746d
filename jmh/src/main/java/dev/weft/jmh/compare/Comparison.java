package dev.weft.jmh.compare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Weft beside its peers on the same tasks. A ratio above 1 means that Weft is faster. */
record Comparison(
    String name,
    String title,
    Setup weft,
    List<Setup> peers,
    String collective,
    List<Long> sizes,
    BiFunction<Comparison, Samples, List<Target>> goals)
    implements Case {

  List<Setup> setups() {
    List<Setup> all = new ArrayList<>(peers);
    all.addFirst(weft);
    return all;
  }

  Task task(long bytes) {
    return new Task(collective, "f32", bytes);
  }

  /** The same comparison against one peer, if that peer is in it. */
  Comparison against(Library library) {
    List<Setup> one = peers.stream().filter(peer -> peer.library() == library).toList();
    return new Comparison(name, title, weft, one, collective, sizes, goals);
  }

  /** The best peer's time over Weft's. A peer that failed makes it NaN, as it may be the best. */
  double ratio(Samples samples, long bytes) {
    Task task = task(bytes);
    double best =
        peers.stream().mapToDouble(peer -> samples.micros(peer, task)).min().orElse(Double.NaN);
    return best / samples.micros(weft, task);
  }

  double meanRatio(Samples samples, List<Long> over) {
    return Math.exp(
        over.stream().mapToDouble(bytes -> Math.log(ratio(samples, bytes))).sum() / over.size());
  }

  double leastRatio(Samples samples, List<Long> over) {
    return over.stream().mapToDouble(bytes -> ratio(samples, bytes)).min().orElse(Double.NaN);
  }

  @Override
  public Map<Setup, List<Task>> work() {
    Map<Setup, List<Task>> work = new LinkedHashMap<>();
    setups().forEach(setup -> work.put(setup, sizes.stream().map(this::task).toList()));
    return work;
  }

  @Override
  public List<String> table(Samples samples) {
    List<String> heading = new ArrayList<>(List.of("size"));
    setups().forEach(setup -> heading.add(setup.library().title + " (us)"));
    heading.add("best / Weft");
    List<String> lines = new ArrayList<>(List.of(Case.row(heading)));
    for (long bytes : sizes) {
      List<String> cells = new ArrayList<>(List.of(task(bytes).size()));
      setups().forEach(setup -> cells.add(Case.time(samples, setup, task(bytes))));
      cells.add(Case.number(ratio(samples, bytes)));
      lines.add(Case.row(cells));
    }
    lines.add("  geometric mean of these ratios: " + Case.number(meanRatio(samples, sizes)));
    return lines;
  }

  @Override
  public List<Target> targets(Samples samples) {
    return goals.apply(this, samples);
  }
}
