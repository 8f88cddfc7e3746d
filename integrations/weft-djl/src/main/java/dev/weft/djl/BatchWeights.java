package dev.weft.djl;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.function.Supplier;

/**
 * Agrees on how much each rank's backward pass counts, and on when a step begins.
 *
 * <p>A backward pass and a step both start with the same small all-reduce, in which a rank says
 * which of them it is at. A rank that is ready to step repeats the call until no rank is at a
 * backward pass. So the ranks need not make equally many passes, or any.
 */
final class BatchWeights {
  private static final int EXAMPLES = 0;
  private static final int AT_BACKWARD = 1;
  private static final int AT_STEP = 2;
  private static final long NOT_STATED = -1;

  private final Supplier<Group> group;
  private final long[] sums = new long[3];
  private long myExamples;
  private long allExamples;

  // What has happened on this rank since the last step.
  private int forwardPasses;
  private long forwardExamples;
  private boolean sawBackward;

  /** The examples behind the next loss. Ranks that pass nothing through the trainer count alike. */
  private long latestExamples = 1;

  private long statedExamples = NOT_STATED;

  BatchWeights(Supplier<Group> group) {
    this.group = group;
  }

  void noteForward(long examples) {
    forwardPasses++;
    forwardExamples += examples;
    latestExamples = examples;
  }

  void state(long examples) {
    statedExamples = examples;
  }

  /** The factor for the loss of a backward pass that is about to begin. */
  float weighBackward(boolean placeholder) {
    sawBackward = true;
    return weigh(placeholder ? 0 : statedOr(latestExamples));
  }

  /** The factor for gradients that come from a collector other than the trainer's. */
  float weighGradients() {
    if (sawBackward || (forwardPasses == 0 && statedExamples == NOT_STATED)) {
      return 1;
    }
    boolean placeholder = forwardPasses > 0 && forwardExamples == 0;
    float factor = weigh(placeholder ? 0 : statedOr(forwardExamples));
    if (factor != 1 && forwardPasses > 1) {
      throw new IllegalStateException(
          "This step has several forward passes, and the ranks' batches differ in size, so each"
              + " backward pass needs its own weight; use trainer.newGradientCollector().");
    }
    return factor;
  }

  /** Waits out the other ranks' backward passes, and returns whether any rank wants a step. */
  boolean awaitStep(boolean wanted) {
    do {
      exchange(0, 0, wanted ? 1 : 0);
    } while (sums[AT_BACKWARD] > 0);
    return sums[AT_STEP] > 0;
  }

  /** Returns this rank's fraction of the step's examples, and starts to count anew. */
  double endStep() {
    double fraction =
        allExamples == 0 ? 1.0 / group.get().size() : (double) myExamples / allExamples;
    restart();
    return fraction;
  }

  /** Whether a pass has been made that no step has ended yet. */
  boolean isInStep() {
    return sawBackward || forwardPasses > 0;
  }

  /** Forgets the passes since the last step. */
  void restart() {
    statedExamples = NOT_STATED;
    myExamples = 0;
    allExamples = 0;
    forwardPasses = 0;
    forwardExamples = 0;
    sawBackward = false;
    latestExamples = 1;
  }

  private long statedOr(long counted) {
    return statedExamples == NOT_STATED ? counted : statedExamples;
  }

  /**
   * The factor for a loss that is a mean over this rank's examples, with which the plain average of
   * the ranks' gradients is the gradient of the mean over all examples. It is exactly 1 when the
   * ranks have equally many.
   */
  private float weigh(long examples) {
    statedExamples = NOT_STATED;
    exchange(examples, 1, 0);
    myExamples += examples;
    return examples == 0 ? 0 : (float) ((double) examples * group.get().size() / sums[EXAMPLES]);
  }

  private void exchange(long examples, int atBackward, int atStep) {
    sums[EXAMPLES] = examples;
    sums[AT_BACKWARD] = atBackward;
    sums[AT_STEP] = atStep;
    group.get().allReduce(sums, ReduceOp.SUM);
    allExamples += sums[EXAMPLES];
  }
}
