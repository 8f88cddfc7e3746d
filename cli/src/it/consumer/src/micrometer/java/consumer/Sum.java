package consumer;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.micrometer.WeftMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Counts three barriers. */
public final class Sum {
  private Sum() {}

  public static void main(String[] args) {
    MeterRegistry registry = new SimpleMeterRegistry();
    try (Group world = Weft.init()) {
      new WeftMetrics(world).bindTo(registry);
      for (int i = 0; i < 3; i++) {
        world.barrier();
      }
      double calls = registry.get("weft.calls").tag("operation", "barrier").functionTimer().count();
      System.out.println("rank " + world.rank() + ": " + calls);
    }
  }
}
