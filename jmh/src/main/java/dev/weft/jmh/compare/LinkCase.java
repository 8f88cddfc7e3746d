package dev.weft.jmh.compare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Weft beside its peers between shaped hosts, and how much of a link it uses. */
record LinkCase(String name, Setup weft, List<Setup> peers, List<Task> tasks) implements Case {

  @Override
  public String title() {
    return weft.ranks() + " ranks on " + weft.network().describe();
  }

  @Override
  public Map<Setup, List<Task>> work() {
    Map<Setup, List<Task>> work = new LinkedHashMap<>();
    work.put(weft, tasks);
    peers.forEach(peer -> work.put(peer, tasks));
    return work;
  }

  @Override
  public List<String> table(Samples samples) {
    List<String> heading = new ArrayList<>(List.of("call", "size"));
    work().keySet().forEach(setup -> heading.add(setup.library().title + " (us)"));
    heading.addAll(List.of("best / Weft", "Weft's share"));
    List<String> lines = new ArrayList<>(List.of(Case.row(heading)));
    for (Task task : tasks) {
      List<String> cells = new ArrayList<>(List.of(task.collective(), task.size()));
      work().keySet().forEach(setup -> cells.add(Case.time(samples, setup, task)));
      cells.addAll(List.of(Case.number(ratio(samples, task)), Case.number(share(samples, task))));
      lines.add(Case.row(cells));
    }
    return lines;
  }

  @Override
  public List<Target> targets(Samples samples) {
    double share =
        tasks.stream()
            .filter(task -> task.bytes() >= 16 * Task.MIB)
            .mapToDouble(task -> share(samples, task))
            .min()
            .orElse(Double.NaN);
    double ratio = tasks.stream().mapToDouble(task -> ratio(samples, task)).min().orElseThrow();
    return List.of(
        Target.atLeast("lowest share of the link", share, 0.85),
        Target.atLeast("lowest ratio", ratio, 1));
  }

  /** The time in which the fewest bytes could arrive, over Weft's time. */
  private double share(Samples samples, Task task) {
    ShapedNetwork network = weft.network();
    double sending = network.fewestBytes(task, weft.ranks()) / ShapedNetwork.BYTES_PER_MICRO;
    return (sending + 1000.0 * network.delayMillis()) / samples.micros(weft, task);
  }

  private double ratio(Samples samples, Task task) {
    double best =
        peers.stream().mapToDouble(peer -> samples.micros(peer, task)).min().orElse(Double.NaN);
    return best / samples.micros(weft, task);
  }
}
