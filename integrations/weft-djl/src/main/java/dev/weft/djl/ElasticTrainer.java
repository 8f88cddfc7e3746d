package dev.weft.djl;

import ai.djl.Model;
import ai.djl.training.EasyTrain;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.listener.EarlyStoppingListener.EarlyStoppedException;
import ai.djl.translate.TranslateException;
import dev.weft.Group;
import dev.weft.train.Elastic;
import java.io.IOException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A data-parallel trainer that goes on when ranks are lost and replaced. Each batch takes effect
 * once, so the result is that of an undisturbed job, to rounding.
 *
 * {@snippet :
 * try (Elastic job = Elastic.join();
 *     ElasticTrainer trainer = ElasticTrainer.of(job, model, config)) {
 *   trainer.initialize(inputShape);
 *   trainer.fit(epochs, training, validation);
 * }
 * }
 *
 * <p>The trainer declares the parameters, the optimizer's state, the place in the data and what
 * DJL's own listeners remember as state of the job. So all of these go back after a failure, reach
 * each newcomer, and are in the job's checkpoints. It trains only inside {@link #fit} and {@link
 * #run}, and a job has one trainer. Any rank may evaluate by itself at any time.
 */
public final class ElasticTrainer extends DataParallelTrainer {
  private final Elastic job;
  private final boolean sharded;
  private final OptimizerState optimizer;
  private final RankListeners listeners;
  private final ListenerState listenerState;
  private final ElasticFit fit;

  /** The parameters that were not frozen as the trainer was initialized. */
  private final Set<Replica.Entry> trainable = new HashSet<>();

  /** Where the job expects each parameter's memory. It is empty until the first run. */
  private final Map<Replica.Entry, Long> addresses = new LinkedHashMap<>();

  /** The steps that all calls so far have asked for, which a newcomer knows as well. */
  private long plannedSteps;

  private boolean inStep;
  private @Nullable EarlyStoppedException stop;

  ElasticTrainer(
      Elastic job,
      Model model,
      TrainingConfig config,
      StepSettings settings,
      OptimizerState optimizer,
      RankListeners listeners) {
    super(job::group, model, config, settings);
    this.job = job;
    this.optimizer = optimizer;
    this.listeners = listeners;
    sharded = settings.sharded();
    listenerState = new ListenerState(this, listeners);
    fit = new ElasticFit(this);
    // Until it has run, a newcomer has a model that nobody should save.
    listeners.leave();
  }

  /**
   * Makes a trainer with the default settings. {@link DataParallelTrainer#builder} has the others.
   *
   * @param job the job, which has not run yet
   * @param model this rank's copy of the model, on the PyTorch engine and the CPU
   * @param config what {@code model.newTrainer} would take
   * @return the trainer, which the caller closes
   * @throws IllegalArgumentException if the engine, the devices, the optimizer or its tracker are
   *     not supported
   */
  public static ElasticTrainer of(Elastic job, Model model, TrainingConfig config) {
    return builder().build(job, model, config);
  }

  /**
   * Takes the place of {@code EasyTrain.fit}. Each batch is a step of the job, and is divided among
   * the members that the job then has. An epoch's last step includes its validation. A newcomer, or
   * a job that starts from a checkpoint, makes the same call and goes on where the job is.
   *
   * @param epochs the epochs of this call
   * @param training the whole dataset, whose batch size is that of all ranks together
   * @param validation the whole dataset to evaluate after each epoch, or null
   * @throws IOException if data cannot be read
   * @throws TranslateException if data cannot be prepared
   * @throws IllegalArgumentException if the training set has a sampler of the program's own
   */
  public void fit(
      int epochs, RandomAccessDataset training, @Nullable RandomAccessDataset validation)
      throws IOException, TranslateException {
    fit(epochs, training, validation, batch -> EasyTrain.trainBatch(this, batch));
  }

  /**
   * Does the same as {@link #fit(int, RandomAccessDataset, RandomAccessDataset)} with the program's
   * own forward and backward passes.
   *
   * @param epochs the epochs of this call
   * @param training the whole dataset, whose batch size is that of all ranks together
   * @param validation the whole dataset to evaluate after each epoch, or null
   * @param passes takes the place of {@code EasyTrain.trainBatch}. The trainer then makes the step
   *     and closes the batch
   * @throws IOException if data cannot be read
   * @throws TranslateException if data cannot be prepared
   */
  public void fit(
      int epochs,
      RandomAccessDataset training,
      @Nullable RandomAccessDataset validation,
      Consumer<Batch> passes)
      throws IOException, TranslateException {
    if (epochs < 0) {
      throw new IllegalArgumentException("Training takes 0 or more epochs, not " + epochs + ".");
    }
    Objects.requireNonNull(training, "training");
    Objects.requireNonNull(passes, "passes");
    fit.fit(plannedSteps, epochs, training, validation, passes);
  }

  /**
   * Takes the place of {@link Elastic#run}, for a program that chooses each step's examples itself.
   *
   * @param steps the steps that the job is to have made in all
   * @param body makes its passes, and then calls {@link #step}
   * @param <E> the checked exception that the body may throw
   * @throws E if the body keeps throwing it
   * @throws EarlyStoppedException on every rank, if DJL's listener has ended the training
   */
  public <E extends Exception> void run(long steps, Elastic.Step<E> body) throws E {
    Objects.requireNonNull(body, "body");
    if (inStep) {
      throw new IllegalStateException("A step cannot run other steps; call this outside them.");
    }
    if (!getModel().getBlock().isInitialized()) {
      throw new IllegalStateException(
          "A newcomer needs its parameters before its first step; call initialize() first.");
    }
    ReplicatedModel model = replicate();
    model.replica().requireUsable();
    if (addresses.isEmpty()) {
      register(model);
    }
    List<Replica.Entry> trained = model.replica().trained();
    requireUnchanged(model, trained);
    plannedSteps = Math.max(plannedSteps, steps);
    try {
      job.<E>run(steps, (group, step) -> makeStep(group, step, body, trained));
    } catch (Throwable e) {
      listeners.leave();
      throw e;
    }
    // A rank that came too late for any step has the state, but has not looked at it yet.
    listeners.enter(job.group());
    listenerState.restore();
    if (listeners.stopped) {
      throw stop != null ? stop : new EarlyStoppedException(listeners.epochs, "stopped early");
    }
  }

  @Override
  void synchronize(ReplicatedModel model) {
    // The job gives all ranks the same parameters, and a newcomer must not call the others here.
    trainable.addAll(model.replica().trained());
  }

  @Override
  ReplicatedModel inGroup() {
    if (!inStep) {
      throw new IllegalStateException(
          "An elastic trainer works with the other ranks only inside its own fit() and run(); call"
              + " these in place of EasyTrain.fit() and Elastic.run().");
    }
    return replicate();
  }

  @Override
  boolean update(ReplicatedModel model, float factor) {
    boolean updated = super.update(model, factor);
    if (updated) {
      optimizer.count();
    }
    return updated;
  }

  private void register(ReplicatedModel model) {
    Replica replica = model.replica();
    if (replica.trained().isEmpty()) {
      throw new IllegalStateException("The model has nothing to train; unfreeze a parameter.");
    }
    for (Replica.Entry entry : replica.entries()) {
      Tensors.register(job, "model/" + entry.name, entry.weights);
      addresses.put(entry, Tensors.memoryOf(entry.weights).address());
    }
    optimizer.register(
        job,
        replica.entries().stream()
            .filter(entry -> entry.isTrained() || (!sharded && trainable.contains(entry)))
            .toList(),
        sharded);
    listenerState.register(job);
    fit.register(job);
    job.perGroup(_ -> (AutoCloseable) () -> leaveGroup(model));
    job.onChange(change -> enterGroup(model, change));
  }

  private void enterGroup(ReplicatedModel model, Elastic.Change change) {
    if (!getManager().isOpen()) {
      return;
    }
    stop = null;
    weights.restart();
    listeners.enter(change.group());
    listenerState.restore();
    optimizer.restore();
    model.resume(change.group(), change.step());
    if (sharded) {
      optimizer.openShards(model.shards(), getManager());
    }
  }

  private void leaveGroup(ReplicatedModel model) {
    try (model) {
      fit.dropBatches();
      optimizer.closeShards();
    }
  }

  private <E extends Exception> void makeStep(
      Group group, long step, Elastic.Step<E> body, List<Replica.Entry> trained) throws E {
    inStep = true;
    try {
      // A checkpoint may be that of a job which has stopped.
      if (!listeners.stopped) {
        body.run(group, step);
      }
    } catch (EarlyStoppedException e) {
      if (!listeners.stopped) {
        throw e;
      }
      stop = e;
    } finally {
      inStep = false;
    }
    if (weights.isInStep()) {
      throw new IllegalStateException(
          "A step of the job ended with passes that a failure would lose; call the trainer's step()"
              + " after the last pass of each, and evaluate() where nothing is to be learnt.");
    }
    requireUnchanged(replicate(), trained);
    listenerState.save();
    if (listeners.stopped) {
      job.stop();
    }
  }

  /** Refuses the changes to parameters that the job could not undo or pass on. */
  private void requireUnchanged(ReplicatedModel model, List<Replica.Entry> trained) {
    model.replica().requireUsable();
    Set<Replica.Entry> expected = Set.copyOf(trained);
    addresses.forEach(
        (entry, address) -> {
          if (entry.isTrained() != expected.contains(entry)) {
            throw entry.refusal(
                "was frozen or unfrozen in a step, which a newcomer would miss; do that between two"
                    + " calls of fit() or run()");
          } else if (entry.isTrained() && !optimizer.covers(entry)) {
            throw entry.refusal(
                "was frozen from the start, so the optimizer has no state for it; freeze it after"
                    + " initialize(), and do not shard the optimizer");
          } else if (Tensors.memoryOf(entry.weights).address() != address) {
            throw entry.refusal(
                "has been given other memory, as set(float[]) does; change it in place, with"
                    + " set(NDIndex, NDArray) or subi()");
          }
        });
  }
}
