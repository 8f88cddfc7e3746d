package dev.weft.internal.transport.verbs.ibv;

import dev.weft.WeftException;
import dev.weft.internal.config.Settings;
import dev.weft.internal.probe.HostFacts;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.verbs.Capabilities;
import dev.weft.internal.transport.verbs.Fabric;
import java.time.Duration;
import java.util.List;

/**
 * Uses libibverbs in a child JVM, with the settings of its environment. The arguments are {@code
 * start}, {@code connect DEVICE} or {@code doctor DEVICE...}.
 */
final class IbverbsProgram {
  private IbverbsProgram() {}

  public static void main(String[] arguments) {
    Settings settings = new Settings(System.getenv());
    Fabric fabric = new Ibverbs(settings, Duration.ofMinutes(1));
    switch (arguments[0]) {
      case "start" -> start(fabric);
      case "connect" -> connect(fabric.open(arguments[1]));
      default -> {
        for (String device : List.of(arguments).subList(1, arguments.length)) {
          System.out.println(HostFacts.rdmaRefusal(settings, device).orElse(device + " works"));
        }
      }
    }
  }

  private static void start(Fabric fabric) {
    StubPeers alone = StubPeers.job(1, rank -> System.getenv()).getFirst();
    try {
      TestTransports.verbs(alone, fabric, null).close();
      System.out.println("started on " + Capabilities.of(alone, 0).devices());
    } catch (WeftException e) {
      System.out.println(e.getMessage());
    }
  }

  private static void connect(Fabric.Device device) {
    for (boolean reliable : List.of(true, false)) {
      Fabric.QueuePair queuePair = device.createQueuePair(reliable, 1);
      queuePair.connect(queuePair.endpoint());
      queuePair.close();
    }
    device.close();
  }
}
