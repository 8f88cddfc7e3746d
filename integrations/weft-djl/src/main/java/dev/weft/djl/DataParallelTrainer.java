package dev.weft.djl;

import ai.djl.Device;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.optimizer.Optimizer;
import dev.weft.Group;
import dev.weft.train.Compression;
import dev.weft.train.Elastic;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A DJL trainer whose steps use the gradients of all ranks. It takes the place of {@code
 * model.newTrainer(config)}, and works with {@code EasyTrain} and with a program's own loop.
 *
 * {@snippet :
 * try (Group world = Weft.init();
 *     Trainer trainer = DataParallelTrainer.of(world, model, config)) {
 *   trainer.initialize(inputShape);
 *   EasyTrain.fit(trainer, epochs, DistributedDataset.of(world, training), validation);
 * }
 * }
 *
 * <p>Every rank starts from rank 0's weights, and holds the same bits after each step. The loss
 * must be a mean over the batch, as DJL's own losses are. Each rank then counts by its examples, so
 * that a step is the one that a single process would make on all ranks' batches together.
 *
 * <p>Every rank must call {@link #initialize} and {@link #step}, and a backward pass waits for the
 * other ranks. Any rank may evaluate by itself. The trainer, the model and the group may be closed
 * in any order.
 */
public sealed class DataParallelTrainer extends Trainer permits ElasticTrainer {
  private final Supplier<Group> group;
  private final Optimizer optimizer;
  private final StepSettings settings;
  final BatchWeights weights;
  private @Nullable ReplicatedModel replicated;
  private double gradientNorm = Double.NaN;
  private boolean forwardChecked;

  DataParallelTrainer(
      Supplier<Group> group, Model model, TrainingConfig config, StepSettings settings) {
    super(model, config);
    this.group = group;
    this.optimizer = config.getOptimizer();
    this.settings = settings;
    weights = new BatchWeights(group);
    // This also keeps the trainer from being finalized, and so closed, while its model is in use.
    getManager().attachUncappedInternal(NDManager.nextUid(), this::release);
  }

  /**
   * Makes a trainer with the default settings.
   *
   * @param group the ranks that train together, each in a process of its own
   * @param model this rank's copy of the model, on the PyTorch engine and the CPU
   * @param config what {@code model.newTrainer} would take
   * @return the trainer, which the caller closes
   * @throws IllegalArgumentException if the engine or the devices are not supported
   */
  public static DataParallelTrainer of(Group group, Model model, TrainingConfig config) {
    return builder().build(group, model, config);
  }

  /**
   * Starts to describe a trainer with other settings.
   *
   * @return a builder with the default settings
   */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Initializes the parameters, gives every rank those of rank 0, frozen ones included, and sets
   * the gradients to zero. If a program does not call it, the first forward pass does the same.
   *
   * @param shapes the shapes of the model's inputs
   * @throws IllegalArgumentException naming a parameter that is not supported, or the first thing
   *     in which the ranks' models or settings differ
   */
  @Override
  public void initialize(Shape... shapes) {
    super.initialize(shapes);
    start();
  }

  @Override
  public NDList forward(NDList input) {
    return forwardOn(input, () -> super.forward(input));
  }

  @Override
  public NDList forward(NDList data, NDList labels) {
    return forwardOn(data, () -> super.forward(data, labels));
  }

  /**
   * Gives a collector that weighs each backward pass by this rank's examples. To accumulate
   * gradients, make several passes before a step: no gradient travels until then.
   *
   * @return the collector, which the caller closes
   */
  @Override
  public GradientCollector newGradientCollector() {
    return new WeighingCollector(super.newGradientCollector());
  }

  /**
   * States the number of examples that the next backward pass's loss is a mean over. Without it,
   * that is the first dimension of the latest forward pass's first input.
   *
   * @param examples 0 or more, such as the tokens that are not padding
   */
  public void setExamples(long examples) {
    if (examples < 0) {
      throw new IllegalArgumentException("A batch has 0 or more examples, not " + examples + ".");
    }
    weights.state(examples);
  }

  /**
   * Averages the gradients and the running statistics over the ranks, updates the parameters, and
   * sets the gradients to zero. A rank with no examples may call it without a backward pass.
   *
   * @throws dev.weft.WeftException if a rank has failed; the weights are then undefined
   */
  @Override
  public void step() {
    long begin = System.nanoTime();
    ReplicatedModel model = inGroup();
    float factor = weights.weighGradients();
    weights.awaitStep(true);
    update(model, factor);
    addMetric("step", begin);
  }

  /**
   * Takes part in the steps of ranks that still have data, and returns once all ranks have called
   * it. A loop needs it only if the ranks can have different numbers of batches.
   */
  public void finishEpoch() {
    ReplicatedModel model = inGroup();
    while (weights.awaitStep(false)) {
      update(model, 1);
    }
  }

  /**
   * Gives the L2 norm of the latest step's averaged gradients, before clipping. It is the same on
   * every rank, and is not finite if some gradient was not.
   *
   * @return the norm, or NaN before the first step
   * @throws IllegalStateException unless {@link Builder#clipNorm} or {@link Builder#skipNonFinite}
   *     has it measured
   */
  public double getGradientNorm() {
    if (!settings.needsNorm()) {
      throw new IllegalStateException(
          "This trainer does not measure the norm; build it with clipNorm() or skipNonFinite().");
    }
    return gradientNorm;
  }

  /**
   * Checks that all ranks hold the same parameters, bit for bit. Every rank must call it, after a
   * step. The trainer does so itself after the first.
   *
   * @throws dev.weft.train.ReplicaMismatchException naming a parameter and the ranks that differ
   */
  public void checkReplicas() {
    inGroup().check();
  }

  /** Closes the trainer. The group stays open, and the model can go on training without it. */
  @Override
  public void close() {
    try {
      release();
    } finally {
      super.close();
    }
  }

  private void release() {
    if (replicated != null) {
      replicated.close();
    }
  }

  /** An earlier trainer whose step failed may have left anything in the gradients. */
  private void start() {
    boolean first = replicated == null;
    ReplicatedModel model = replicate();
    if (first) {
      model.zeroGradients();
    }
  }

  /** Makes a step, and returns false if it was skipped. */
  boolean update(ReplicatedModel model, float factor) {
    gradientNorm = model.step(factor, weights.endStep());
    return !settings.skips(gradientNorm);
  }

  /** The model, for a call in which all ranks take part. */
  ReplicatedModel inGroup() {
    return replicate();
  }

  /** Makes the ranks start from the same parameters. */
  void synchronize(ReplicatedModel model) {
    model.start();
  }

  final ReplicatedModel replicate() {
    if (!getManager().isOpen()) {
      throw new IllegalStateException("The trainer or its model has been closed.");
    }
    if (replicated == null) {
      ReplicatedModel model = new ReplicatedModel(group.get(), getModel(), optimizer, settings);
      synchronize(model);
      replicated = model;
    }
    return replicated;
  }

  private NDList forwardOn(NDList input, Supplier<NDList> pass) {
    if (replicated == null && !getModel().getBlock().isInitialized()) {
      super.initialize(input.getShapes());
    }
    start();
    inGroup();
    if (input.isEmpty() || input.head().isScalar()) {
      weights.noteForward(1);
    } else {
      NDArray first = input.head();
      weights.noteForward(BatchLoader.isPlaceholder(first.getManager()) ? 0 : first.size(0));
    }
    if (forwardChecked) {
      return pass.get();
    }
    NDList output = ScriptBuffers.requireUnchangedBy(getModel().getBlock(), pass);
    forwardChecked = true;
    return output;
  }

  private final class WeighingCollector implements GradientCollector {
    private final GradientCollector collector;

    WeighingCollector(GradientCollector collector) {
      this.collector = collector;
    }

    @Override
    public void backward(NDArray loss) {
      inGroup();
      float factor = weights.weighBackward(BatchLoader.isPlaceholder(loss.getManager()));
      if (factor == 1) {
        collector.backward(loss);
      } else if (factor > 0) {
        try (NDArray weighted = loss.mul(factor)) {
          collector.backward(weighted);
        }
      }
    }

    @Override
    public void zeroGradients() {
      collector.zeroGradients();
    }

    @Override
    public void close() {
      collector.close();
    }
  }

  /** Collects a trainer's settings, which must be the same on every rank. */
  public static final class Builder {
    private Compression compression = Compression.NONE;
    private double maxNorm = Double.POSITIVE_INFINITY;
    private boolean skipsNonFinite;
    private boolean sharded;

    private Builder() {}

    /**
     * Sets the type in which gradients travel. The default is {@link Compression#NONE}.
     *
     * @param compression the type
     * @return this builder
     */
    public Builder compression(Compression compression) {
      this.compression = Objects.requireNonNull(compression, "compression");
      return this;
    }

    /**
     * Scales the averaged gradients down whenever the L2 norm of all of them exceeds a limit.
     *
     * @param maxNorm the limit, above 0
     * @return this builder
     */
    public Builder clipNorm(double maxNorm) {
      if (!(maxNorm > 0)) {
        throw new IllegalArgumentException(
            "The limit of the norm must be above 0, not " + maxNorm + ".");
      }
      this.maxNorm = maxNorm;
      return this;
    }

    /**
     * Makes all ranks leave the model as it was in a step with a gradient that is NaN or infinite.
     *
     * @return this builder
     */
    public Builder skipNonFinite() {
      skipsNonFinite = true;
      return this;
    }

    /**
     * Makes each of N ranks update an Nth of the weights, and so keep an Nth of the optimizer's
     * state. The optimizer must be one of DJL's own, and must not be used by another trainer.
     *
     * @return this builder
     */
    public Builder shardOptimizer() {
      sharded = true;
      return this;
    }

    /**
     * Makes the trainer, without communicating.
     *
     * @param group the ranks that train together, each in a process of its own
     * @param model this rank's copy of the model, on the PyTorch engine and the CPU
     * @param config what {@code model.newTrainer} would take
     * @return the trainer, which the caller closes
     * @throws IllegalArgumentException if the engine, the devices or the optimizer are not
     *     supported
     */
    public DataParallelTrainer build(Group group, Model model, TrainingConfig config) {
      Objects.requireNonNull(group, "group");
      RankListeners listeners = new RankListeners(group, config.getTrainingListeners());
      return new DataParallelTrainer(
          () -> group, model, adapt(model, config, listeners), settings());
    }

    /**
     * Makes a trainer for an elastic job, without communicating.
     *
     * @param job the job, which has not run yet
     * @param model this rank's copy of the model, on the PyTorch engine and the CPU
     * @param config what {@code model.newTrainer} would take
     * @return the trainer, which the caller closes
     * @throws IllegalArgumentException if the engine, the devices, the optimizer or its tracker are
     *     not supported
     */
    public ElasticTrainer build(Elastic job, Model model, TrainingConfig config) {
      Objects.requireNonNull(job, "job");
      OptimizerState state = new OptimizerState(config.getOptimizer());
      RankListeners listeners = new RankListeners(job.group(), config.getTrainingListeners());
      return new ElasticTrainer(
          job, model, adapt(model, config, listeners), settings(), state, listeners);
    }

    private StepSettings settings() {
      return new StepSettings(compression, maxNorm, skipsNonFinite, sharded);
    }

    private TrainingConfig adapt(Model model, TrainingConfig config, RankListeners listeners) {
      requireSupported(model, config);
      DefaultTrainingConfig adapted =
          new DefaultTrainingConfig(config.getLossFunction())
              .optDevices(config.getDevices())
              .optOptimizer(config.getOptimizer())
              .optExecutorService(config.getExecutorService())
              .addEvaluators(config.getEvaluators());
      adapted.getInitializers().addAll(config.getInitializers());
      // Only newTrainer() sets the initializers, and unfreezes a model that was loaded.
      model.newTrainer(adapted).getManager().close();
      return adapted.addTrainingListeners(listeners.adapted().toArray(TrainingListener[]::new));
    }

    private void requireSupported(Model model, TrainingConfig config) {
      if (!System.getProperty("os.name").equals("Linux")) {
        throw new UnsupportedOperationException(
            "weft-djl shares memory with PyTorch in a way that needs Linux; run it there.");
      }
      String engine = model.getNDManager().getEngine().getEngineName();
      if (!engine.equals("PyTorch")) {
        throw new IllegalArgumentException(
            "The model is on DJL's " + engine + " engine; use the PyTorch engine.");
      }
      if (!Arrays.equals(config.getDevices(), new Device[] {Device.cpu()})) {
        throw new IllegalArgumentException(
            "The trainer's devices are "
                + Arrays.toString(config.getDevices())
                + ", but only the CPU is supported; call optDevices(new Device[] {Device.cpu()}).");
      }
      if (sharded && !GradientStep.isBuiltIn(config.getOptimizer())) {
        throw new IllegalArgumentException(
            config.getOptimizer().getClass().getName()
                + " may need whole parameters, so it cannot be sharded; use DJL's Sgd, Adam or"
                + " AdamW, or leave out shardOptimizer().");
      }
    }
  }
}
