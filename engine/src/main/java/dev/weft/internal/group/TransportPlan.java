package dev.weft.internal.group;

import dev.weft.internal.config.Settings;
import dev.weft.internal.config.TransportChoice;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.TransportFactory;
import dev.weft.internal.transport.shm.ShmTransport;
import dev.weft.internal.transport.tcp.TcpTransport;
import dev.weft.internal.transport.verbs.ibv.Ibverbs;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import java.util.List;

/**
 * The transports that a job will start. This is the one place that lists Weft's transports.
 *
 * @param choice what all ranks must have asked for
 * @param preferred the transports that are tried for each pair of ranks, the best first
 * @param fallback the transport that connects every pair
 */
record TransportPlan(
    TransportChoice choice, List<TransportFactory> preferred, TransportFactory fallback) {
  static TransportPlan of(Settings settings) {
    TransportChoice choice = settings.transport();
    List<TransportFactory> preferred =
        switch (choice) {
          case TCP -> List.of();
          case SHM, SHM_THEN_TCP -> List.of(ShmTransport::prepare);
          case VERBS -> List.of(TransportPlan::prepareVerbs);
          case SHM_THEN_VERBS -> List.of(ShmTransport::prepare, TransportPlan::prepareVerbs);
        };
    return new TransportPlan(choice, preferred, TransportPlan::prepareTcp);
  }

  /** The plan of {@code WEFT_TRANSPORT=verbs}, with the caller's own verbs transport. */
  static TransportPlan ofVerbs(TransportFactory verbs) {
    return new TransportPlan(TransportChoice.VERBS, List.of(verbs), TransportPlan::prepareTcp);
  }

  private static TransportFactory.Setup prepareVerbs(ControlChannel control) {
    return new VerbsBootstrap(control, new Ibverbs(control.settings(), control.liveness()), null);
  }

  /** TCP has nothing to publish or to agree on. */
  private static TransportFactory.Setup prepareTcp(ControlChannel control) {
    return () -> TcpTransport.start(control);
  }
}
