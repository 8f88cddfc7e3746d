package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.listener.TrainingListenerAdapter;
import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.train.Elastic;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Runs a program of at least 11 steps, five to an epoch, in an elastic job of three ranks that each
 * vanish once. A rank then comes back with a new model and trainer, as its replacement would, after
 * the other two have gone on without it. That costs no start of PyTorch.
 */
final class Churn extends TrainingListenerAdapter {
  /** The step in which each rank vanishes: before the update, or after it if an epoch ends. */
  private static final long[] LAST_STEPS = {1, 8, 4};

  private final Group processes;
  private final Set<Integer> called = new HashSet<>();
  private Elastic job;
  private boolean vanished;

  private Churn(Group processes) {
    this.processes = processes;
  }

  /** The settings of a new job of the first few processes. Every process must call it. */
  static Config newJob(Group processes, int ranks) throws IOException {
    long own = processes.rank() == 0 ? RankJob.reservePort() : 0;
    long port = processes.allReduce(own, ReduceOp.MAX);
    return Config.builder().worldSize(ranks).coordinator("127.0.0.1:" + port).build();
  }

  static void run(Group processes, Toy.Recipe recipe, Consumer<Elastic> setUp, Toy.Program program)
      throws Exception {
    Churn churn = new Churn(processes);
    Config config = newJob(processes, 3);
    UnaryOperator<DefaultTrainingConfig> plain = recipe.config;
    recipe.config = c -> plain.apply(c).addTrainingListeners(churn);
    try {
      try {
        churn.live(config, recipe, processes.rank(), setUp, program);
        throw new AssertionError("the rank did not vanish");
      } catch (IllegalStateException e) {
        if (!churn.vanished) {
          throw e;
        }
      }
      processes.recvBytes((processes.rank() + 1) % 3);
      churn.live(config, recipe, 3 + processes.rank(), setUp, program);
    } finally {
      recipe.config = plain;
    }
  }

  private void live(
      Config config, Toy.Recipe recipe, int process, Consumer<Elastic> setUp, Toy.Program program)
      throws Exception {
    try (Elastic joined = Elastic.join(config);
        Toy toy = recipe.in(joined, process)) {
      job = joined;
      setUp.accept(job);
      toy.trainer.initialize(Toy.INPUT);
      program.run(toy);
      assertThat(job.group().size()).isEqualTo(3);
      toy.requireSameBitsIn(processes);
    }
  }

  @Override
  public void onTrainingBatch(Trainer trainer, BatchData batch) {
    if (job.step() % 5 != 4) {
      vanishIfDue();
    }
    Group group = job.group();
    for (int lost = 0; lost < 3 && group.size() < 3; lost++) {
      if (job.step() == LAST_STEPS[lost] + 2) {
        if (processes.rank() == (lost + 1) % 3 && called.add(lost)) {
          processes.sendBytes(new byte[1], lost);
        }
        while (group.allReduce(group.newcomers(), ReduceOp.SUM) == 0) {
          LockSupport.parkNanos(5_000_000);
        }
      }
    }
  }

  @Override
  public void onEpoch(Trainer trainer) {
    vanishIfDue();
  }

  private void vanishIfDue() {
    if (!vanished && job.step() == LAST_STEPS[processes.rank()]) {
      vanished = true;
      job.close();
      throw new IllegalStateException("vanished");
    }
  }
}
