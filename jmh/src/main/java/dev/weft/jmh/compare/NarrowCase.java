package dev.weft.jmh.compare;

import static dev.weft.jmh.compare.Task.MIB;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * All-reduces of narrow types, each as its time over that of F32 for the same bytes and operator.
 */
record NarrowCase(String name, List<String> types, List<String> ops, List<Long> sizes)
    implements Case {
  static final List<Long> SIZES = List.of(MIB, 16 * MIB);

  private static final List<String> HALVES = List.of("bf16", "f16");
  private static final Setup ARENA = new Setup(Library.WEFT, 2, false, true, Setup.Mode.TURNS);

  /** The sums that have targets. */
  static NarrowCase half(List<Long> sizes) {
    return new NarrowCase("half", HALVES, List.of(Task.SUM), sizes);
  }

  static NarrowCase everything(List<Long> sizes) {
    return new NarrowCase(
        "narrow",
        List.of("bf16", "f16", "f8_e4m3", "f8_e5m2"),
        List.of(Task.SUM, "avg", "prod", "min", "max"),
        sizes);
  }

  @Override
  public String title() {
    return "all-reduce in arena buffers, time over that of F32 for the same bytes";
  }

  @Override
  public Map<Setup, List<Task>> work() {
    List<Task> tasks = new ArrayList<>();
    for (Task single : inF32()) {
      tasks.add(single);
      types.forEach(type -> tasks.add(as(type, single)));
    }
    return Map.of(ARENA, tasks);
  }

  @Override
  public List<String> table(Samples samples) {
    List<String> heading = new ArrayList<>(List.of("size", "operator", "F32 (us)"));
    types.forEach(type -> heading.add(upper(type)));
    List<String> lines = new ArrayList<>(List.of(Case.row(heading)));
    for (Task single : inF32()) {
      List<String> cells =
          new ArrayList<>(
              List.of(single.size(), upper(single.op()), Case.time(samples, ARENA, single)));
      types.forEach(type -> cells.add(Case.number(ratio(samples, type, single))));
      lines.add(Case.row(cells));
    }
    return lines;
  }

  @Override
  public List<Target> targets(Samples samples) {
    List<Target> targets = new ArrayList<>();
    for (long bytes : SIZES) {
      Task sum = Task.allReduce(bytes);
      for (String type : HALVES) {
        String what = upper(type) + " sum of " + sum.size() + ", time over F32";
        targets.add(Target.atMost(what, ratio(samples, type, sum), bytes == MIB ? 2.5 : 1.4));
      }
    }
    return targets;
  }

  private List<Task> inF32() {
    return sizes.stream()
        .flatMap(bytes -> ops.stream().map(op -> new Task(Task.ALL_REDUCE, "f32", bytes, op)))
        .toList();
  }

  private static double ratio(Samples samples, String type, Task single) {
    return samples.micros(ARENA, as(type, single)) / samples.micros(ARENA, single);
  }

  private static Task as(String type, Task task) {
    return new Task(task.collective(), type, task.bytes(), task.op());
  }

  private static String upper(String name) {
    return name.toUpperCase(Locale.ROOT);
  }
}
