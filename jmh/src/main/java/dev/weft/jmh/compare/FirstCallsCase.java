package dev.weft.jmh.compare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A job's first small calls, while the JIT is still at work, beside the baseline's if it has one.
 */
record FirstCallsCase(String name, int ranks, boolean hasBaseline) implements Case {
  private static final String FIRST_RESULT = "summed_ms";
  private static final List<Task> TASKS =
      List.of(Task.allReduce(4 * Task.KIB), new Task(Task.ALL_REDUCE, "bf16", 4 * Task.KIB));

  @Override
  public String title() {
    return "the first " + FirstCallsWorker.CALLS + " all-reduces of 4 KiB, " + ranks + " ranks";
  }

  @Override
  public Map<Setup, List<Task>> work() {
    Map<Setup, List<Task>> work = new LinkedHashMap<>();
    work.put(weft(), TASKS);
    if (hasBaseline) {
      work.put(weft().onBaseline(), TASKS);
    }
    return work;
  }

  @Override
  public List<String> table(Samples samples) {
    List<String> lines = new ArrayList<>();
    lines.add(Case.row(List.of("type", "library", "launch (ms)", "calls (us)")));
    for (Task task : TASKS) {
      for (Setup setup : work().keySet()) {
        String launch = Case.number(samples.median(setup, task, FIRST_RESULT));
        String calls = Case.time(samples, setup, task);
        lines.add(Case.row(List.of(type(task), setup.library().title, launch, calls)));
      }
    }
    return lines;
  }

  @Override
  public List<Target> targets(Samples samples) {
    List<Target> targets = new ArrayList<>();
    for (Task task : hasBaseline ? TASKS : List.<Task>of()) {
      String calls = type(task) + ": baseline over Weft, calls";
      String launch = type(task) + ": the same, launch to first result";
      targets.add(Target.atLeast(calls, gain(samples, task, Samples.MICROS), ranks > 2 ? 1 : 2.5));
      targets.add(Target.atLeast(launch, gain(samples, task, FIRST_RESULT), 1));
    }
    return targets;
  }

  private double gain(Samples samples, Task task, String metric) {
    return samples.median(weft().onBaseline(), task, metric) / samples.median(weft(), task, metric);
  }

  private Setup weft() {
    return new Setup(Library.WEFT, ranks, false, true, Setup.Mode.FIRST_CALLS);
  }

  private static String type(Task task) {
    return task.type().toUpperCase(Locale.ROOT);
  }
}
