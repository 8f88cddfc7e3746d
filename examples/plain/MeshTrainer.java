import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * Trains on a data-by-model mesh, and goes on with the survivors when a rank is lost.
 *
 * <pre>weft run -np 4 --max-failures 1 MeshTrainer.java [RANK_TO_LOSE]</pre>
 */
public class MeshTrainer {
  private static final int STEPS = 200;
  private static final int CHECKPOINT_EVERY = 20;
  private static final int STEP_OF_THE_LOSS = 70;

  /** The whole state, which every rank keeps, so that any survivors can go on. */
  private float[] checkpoint = MeshNetwork.initialState();

  private long checkpointStep;

  public static void main(String[] args) {
    Group world = Weft.init();
    boolean doomed = args.length > 0 && world.rank() == Integer.parseInt(args[0]);
    MeshTrainer trainer = new MeshTrainer();
    while (true) {
      try (Group current = world) {
        try {
          trainer.train(current, doomed);
          return;
        } catch (PeerLostException e) {
          System.err.println(e.getMessage());
          world = current.shrink();
        }
      }
    }
  }

  private void train(Group world, boolean doomed) {
    // A failure during a checkpoint leaves some ranks with an older one, so all take rank 0's.
    long[] step = {checkpointStep};
    float[] state = checkpoint.clone();
    world.broadcast(MemorySegment.ofArray(step), 0);
    world.broadcast(MemorySegment.ofArray(state), 0);
    try (MeshNetwork network = new MeshNetwork(world, state)) {
      report(world, "from step %d on %s", step[0], network.mesh());
      while (step[0] < STEPS) {
        if (doomed && step[0] == STEP_OF_THE_LOSS) {
          Runtime.getRuntime().halt(1);
        }
        double loss = network.step(step[0]++);
        if (step[0] % CHECKPOINT_EVERY == 0) {
          checkpoint = network.state();
          checkpointStep = step[0];
          report(world, "step %d: loss %.4f", step[0], loss);
        }
      }
    }
  }

  private static void report(Group world, String format, long step, Object detail) {
    if (world.rank() == 0) {
      System.out.println(String.format(Locale.ROOT, format, step, detail));
    }
  }
}
