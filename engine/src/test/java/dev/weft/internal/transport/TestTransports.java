package dev.weft.internal.transport;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.shm.ShmTransport;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.VerbsTransport;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import org.jspecify.annotations.Nullable;

/** Starts a transport as a job does. All ranks must call the same method at the same time. */
public final class TestTransports {
  private TestTransports() {}

  public static Transport shm(ControlChannel control) {
    return withAllPeers(control, ShmTransport.prepare(control).agree());
  }

  public static VerbsTransport verbs(
      ControlChannel control, Fabric fabric, @Nullable DeviceMatrix matrix) {
    return withAllPeers(control, new VerbsBootstrap(control, fabric, matrix).agree());
  }

  private static <T extends Transport> T withAllPeers(ControlChannel control, T transport) {
    for (int peer = 0; peer < control.size(); peer++) {
      if (peer != control.rank()) {
        transport.addPeer(peer);
      }
    }
    return transport;
  }
}
