package dev.weft.jmh.compare;

import static dev.weft.jmh.compare.Task.KIB;
import static dev.weft.jmh.compare.Task.MIB;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The case that times Weft alone over many sizes. It looks for jumps in time between neighbouring
 * sizes, follows time and memory up to 640 MiB, and compares with a plain copy.
 */
final class Sweep implements Case {
  private static final Setup ARENA = new Setup(Library.WEFT, 2, false, true, Setup.Mode.SWEEP);
  private static final Setup PRIVATE = new Setup(Library.WEFT, 2, false, false, Setup.Mode.SWEEP);
  private static final Task LARGE = Task.allReduce(64 * MIB);
  private static final Task LARGEST = Task.allReduce(640 * MIB);
  private static final Task COPY = new Task(Task.COPY, "f32", LARGE.bytes());
  private static final String EXTRA = "extra_mib";

  private static final double CLIFF = 1.5;
  private static final double LINEAR = 1.15;

  /** The JVM's own memory wanders by about this much; a staged copy would be 576 MiB. */
  private static final double FLAT_MIB = 16;

  private final List<Task> tasks;

  Sweep(List<Long> chosenSizes) {
    List<Long> sizes = new ArrayList<>(chosenSizes);
    if (sizes.isEmpty()) {
      // Each threshold is met exactly, and passed by one more element.
      for (long power = 8; power < LARGE.bytes(); power *= 2) {
        sizes.addAll(List.of(power, power + Float.BYTES, power * 3 / 2));
      }
      sizes.addAll(List.of(10 * KIB, 10 * KIB + Float.BYTES, LARGE.bytes()));
    }
    tasks = sizes.stream().sorted().distinct().map(Task::allReduce).toList();
  }

  @Override
  public String name() {
    return "sweep";
  }

  @Override
  public String title() {
    return "all-reduce by size; a step is the change in time that the size does not explain";
  }

  @Override
  public Map<Setup, List<Task>> work() {
    Map<Setup, List<Task>> work = new LinkedHashMap<>();
    work.put(ARENA, tasks);
    work.put(PRIVATE, tasks);
    work.put(alone(ARENA), List.of(LARGE, LARGEST));
    work.put(alone(PRIVATE), List.of(LARGE, LARGEST, COPY));
    return work;
  }

  @Override
  public List<String> table(Samples samples) {
    List<String> lines = new ArrayList<>();
    lines.add(Case.row(List.of("size", "arena (us)", "step", "private (us)", "step")));
    for (int i = 0; i < tasks.size(); i++) {
      List<String> cells = new ArrayList<>(List.of(tasks.get(i).size()));
      for (Setup setup : List.of(ARENA, PRIVATE)) {
        double step = i == 0 ? Double.NaN : step(samples, setup, i);
        cells.add(Case.time(samples, setup, tasks.get(i)));
        cells.add((step > CLIFF ? "CLIFF " : "") + Case.number(step));
      }
      lines.add(Case.row(cells));
    }
    double copy = samples.micros(alone(PRIVATE), COPY);
    lines.add(
        "  both ranks copying 64 MiB at once take "
            + Case.number(copy)
            + " us ("
            + Case.number(4.0 * COPY.bytes() / copy / 1e3)
            + " GB/s read and written); all-reduce takes "
            + Case.number(samples.micros(alone(ARENA), LARGE) / copy)
            + "x that in an arena and "
            + Case.number(samples.micros(alone(PRIVATE), LARGE) / copy)
            + "x in private memory");
    return lines;
  }

  @Override
  public List<Target> targets(Samples samples) {
    List<Target> targets = new ArrayList<>();
    for (Setup setup : List.of(ARENA, PRIVATE)) {
      String memory = setup.arena() ? "arena: " : "private: ";
      double worst = tasks.size() < 2 ? Double.NaN : 1;
      for (int i = 1; i < tasks.size(); i++) {
        worst = Math.max(worst, step(samples, setup, i));
      }
      Setup alone = alone(setup);
      double growth = samples.micros(alone, LARGEST) / samples.micros(alone, LARGE) / 10;
      double extra = samples.median(alone, LARGEST, EXTRA) - samples.median(alone, LARGE, EXTRA);
      targets.add(Target.atMost(memory + "largest step", worst, CLIFF));
      targets.add(Target.atMost(memory + "time per byte, 640 over 64 MiB", growth, LINEAR));
      targets.add(Target.atMost(memory + "extra MiB a rank, 640 less 64 MiB", extra, FLAT_MIB));
    }
    return targets;
  }

  /** For the sizes whose memory is measured, which needs each to be the job's only buffer. */
  private static Setup alone(Setup sweep) {
    return new Setup(Library.WEFT, 2, false, sweep.arena(), Setup.Mode.MEMORY);
  }

  /** How much faster than its size the time rose from the size before, or how much it fell. */
  private double step(Samples samples, Setup setup, int index) {
    Task before = tasks.get(index - 1);
    Task after = tasks.get(index);
    double rise = samples.median(setup, after, "rise");
    return Math.max(1, Math.max(rise * before.bytes() / after.bytes(), 1 / rise));
  }
}
