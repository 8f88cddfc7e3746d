package dev.weft.train;

import dev.weft.Group;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The program's code that an elastic job calls between steps, and what that code has built. */
final class StepCallbacks {
  private static final class PerGroup<T> implements Supplier<T> {
    final Function<? super Group, ? extends T> factory;
    volatile @Nullable T value;

    PerGroup(Function<? super Group, ? extends T> factory) {
      this.factory = factory;
    }

    void build(Group group) {
      value = Checks.notNull(factory.apply(group), "result of a perGroup() factory");
    }

    @Override
    public T get() {
      T built = value;
      if (built == null) {
        throw new IllegalStateException(
            "nothing has been built for the current group yet; call get() in a step");
      }
      return built;
    }
  }

  private final List<PerGroup<?>> factories = new ArrayList<>();
  private final List<Consumer<? super Elastic.Change>> changeListeners = new ArrayList<>();
  private final List<LongConsumer> commitListeners = new ArrayList<>();

  // How many have run for the current group. More may be added between two runs.
  private int built;
  private int told;

  <T> Supplier<T> perGroup(Function<? super Group, ? extends T> factory) {
    PerGroup<T> added = new PerGroup<>(factory);
    factories.add(added);
    return added;
  }

  void onChange(Consumer<? super Elastic.Change> listener) {
    changeListeners.add(listener);
  }

  void onCommit(LongConsumer listener) {
    commitListeners.add(listener);
  }

  void beforeStep(Group group, long step, int previousSize) {
    for (; built < factories.size(); built++) {
      factories.get(built).build(group);
    }
    for (; told < changeListeners.size(); told++) {
      changeListeners.get(told).accept(new Elastic.Change(group, step, previousSize));
    }
  }

  void committed(long steps) {
    try {
      for (int i = 0; i < commitListeners.size(); i++) {
        commitListeners.get(i).accept(steps);
      }
    } catch (RuntimeException | Error e) {
      throw new JobEnd(e);
    }
  }

  /** Closes what was built, the latest first. */
  void endGroup() {
    told = 0;
    while (built > 0) {
      PerGroup<?> latest = factories.get(--built);
      Object value = latest.value;
      latest.value = null;
      try {
        if (value instanceof AutoCloseable resource) {
          resource.close();
        }
      } catch (Exception e) {
        if (e instanceof InterruptedException) {
          Thread.currentThread().interrupt();
        }
        StepLoop.LOG.log(Level.WARNING, "Weft could not close what perGroup() had built: " + e);
      }
    }
  }
}
