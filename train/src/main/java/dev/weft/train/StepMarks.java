package dev.weft.train;

import java.util.Arrays;

/** What the program has said about each gradient in this step, and so what it may still do. */
final class StepMarks {
  private final ParameterLayout layout;
  private final boolean[] marked;
  private final boolean[] ready;
  private boolean anyReady;
  private boolean allReady;
  private boolean zeroed = true;

  StepMarks(ParameterLayout layout) {
    this.layout = layout;
    marked = new boolean[layout.count()];
    ready = new boolean[layout.count()];
  }

  synchronized void zero() {
    requireNoneReady("zero()");
    zeroed = true;
  }

  synchronized void mark(int parameter, boolean forGood) {
    if (ready[parameter]) {
      throw new IllegalStateException(
          "'"
              + layout.name(parameter)
              + "' was marked ready twice in one step; mark it after its last use, end each step"
              + " with finish(), and call setSync(false) for all micro-batches but the last");
    }
    if (allReady) {
      throw new IllegalStateException(
          "'"
              + layout.name(parameter)
              + "' was marked ready after await(), which sends all gradients; call finish() first");
    }
    marked[parameter] = true;
    ready[parameter] = forGood;
    anyReady |= forGood;
  }

  /** Ends the backward pass. Unless the gradients count for nothing, none may be stale. */
  synchronized void markEnd(boolean gradientsCount) {
    for (int p = 0; gradientsCount && !zeroed && p < marked.length; p++) {
      if (!marked[p]) {
        throw new IllegalStateException(
            "'"
                + layout.name(p)
                + "' may still hold the last step's gradient; call zero() before each step's"
                + " backward pass, or ready() for every parameter");
      }
    }
    allReady = true;
  }

  synchronized boolean isMarked(int parameter) {
    return marked[parameter];
  }

  synchronized void requireNoneReady(String method) {
    if (anyReady || allReady) {
      throw new IllegalStateException(
          method
              + " came while gradients are on their way; call it before the first ready(), and"
              + " end each step with finish()");
    }
  }

  synchronized void clear() {
    Arrays.fill(marked, false);
    Arrays.fill(ready, false);
    anyReady = false;
    allReady = false;
    zeroed = false;
  }
}
