package dev.weft.djl;

import ai.djl.training.tracker.MultiFactorTracker;
import ai.djl.training.tracker.ParameterTracker;
import ai.djl.training.tracker.Tracker;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * Makes a learning rate depend on the number of updates alone, so that it needs no state. Of DJL's
 * trackers only {@link MultiFactorTracker} remembers anything, and once rewound it catches up.
 */
final class TrackerState {
  private record Start(MultiFactorTracker tracker, Object baseValue, Object stepIndex) {}

  private final List<Start> starts = new ArrayList<>();

  /** Refuses a tracker that may remember something else. */
  TrackerState(ParameterTracker tracker) {
    visit(tracker, Collections.newSetFromMap(new IdentityHashMap<>()));
  }

  void rewind() {
    for (Start start : starts) {
      DjlFields.set(MultiFactorTracker.class, "baseValue", start.tracker(), start.baseValue());
      DjlFields.set(MultiFactorTracker.class, "stepIndex", start.tracker(), start.stepIndex());
    }
  }

  private void visit(ParameterTracker tracker, Set<Object> seen) {
    if (!seen.add(tracker)) {
      return;
    }
    if (tracker instanceof MultiFactorTracker steps) {
      starts.add(
          new Start(
              steps,
              DjlFields.get(MultiFactorTracker.class, "baseValue", steps),
              DjlFields.get(MultiFactorTracker.class, "stepIndex", steps)));
    }
    for (Class<?> type = tracker.getClass(); type != null; type = type.getSuperclass()) {
      boolean builtIn = type.getPackageName().equals(Tracker.class.getPackageName());
      for (Field field : type.getDeclaredFields()) {
        if (Modifier.isStatic(field.getModifiers())) {
          continue;
        }
        if (!builtIn && !Modifier.isFinal(field.getModifiers())) {
          throw new IllegalArgumentException(
              ("The tracker %s can change its field '%s', which a newcomer would not get; make the"
                      + " field final, and compute the rate from the number of updates.")
                  .formatted(type.getName(), field.getName()));
        }
        if (DjlFields.get(type, field.getName(), tracker) instanceof ParameterTracker inner) {
          visit(inner, seen);
        }
      }
    }
  }
}
