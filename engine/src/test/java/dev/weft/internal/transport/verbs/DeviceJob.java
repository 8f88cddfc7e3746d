package dev.weft.internal.transport.verbs;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.config.Settings;
import dev.weft.internal.group.DefaultGroupFactory;
import dev.weft.internal.transport.verbs.ibv.Ibverbs;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** One rank's part in one job on real queue pairs. */
final class DeviceJob {
  final int rank;
  private final Map<String, String> environment = new HashMap<>();
  private final AtomicReference<VerbsTransport> transport = new AtomicReference<>();

  DeviceJob(int rank, int size, String coordinator, Map<String, String> variables) {
    this.rank = rank;
    environment.putAll(variables);
    environment.put("WEFT_ADDRESS", "127.0.0.1");
    environment.put("WEFT_TOKEN", "device tests");
    // An emulated processor is slow, and nothing here tests a timeout.
    environment.put("WEFT_TIMEOUT", "20m");
    environment.put("WEFT_LIVENESS", "20m");
    if (variables.containsKey("JACCL_IBV_DEVICES")) {
      environment.put("JACCL_RANK", Integer.toString(rank));
      environment.put("JACCL_COORDINATOR", coordinator);
    } else {
      environment.put("WEFT_RANK", Integer.toString(rank));
      environment.put("WEFT_WORLD_SIZE", Integer.toString(size));
      environment.put("WEFT_COORDINATOR", coordinator);
    }
  }

  Config config() {
    return Config.builder().environment(environment).build();
  }

  /** Joins through libibverbs, and keeps the transport for its counters. */
  Group join() {
    return DefaultGroupFactory.joinOverVerbs(
        config(),
        false,
        control -> {
          Fabric fabric = new Ibverbs(control.settings(), control.liveness());
          VerbsBootstrap bootstrap = new VerbsBootstrap(control, fabric, null);
          return () -> {
            transport.set(bootstrap.agree());
            return transport.get();
          };
        });
  }

  /** Opens a device with this job's settings, outside the job. */
  Fabric.Device open(String device) {
    return new Ibverbs(new Settings(environment), Duration.ofMinutes(1)).open(device);
  }

  VerbsTransport transport() {
    return transport.get();
  }
}
