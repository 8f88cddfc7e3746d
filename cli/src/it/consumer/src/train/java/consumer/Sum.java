package consumer;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.train.GradientBuckets;

/** Averages a gradient of 2 and one of 4. */
public final class Sum {
  private Sum() {}

  public static void main(String[] args) {
    try (Group world = Weft.init();
        GradientBuckets gradients = GradientBuckets.builder(world).add("bias", 1).build()) {
      gradients.gradient("bias").set(JAVA_FLOAT, 0, 2f + 2 * world.rank());
      gradients.ready("bias");
      gradients.finish();
      float average = gradients.gradient("bias").get(JAVA_FLOAT, 0);
      System.out.println("rank " + world.rank() + ": " + average);
    }
  }
}
