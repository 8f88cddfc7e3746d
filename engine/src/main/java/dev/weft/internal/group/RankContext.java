package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.ObserverPort;
import dev.weft.internal.failure.FailureCoordinator;
import dev.weft.internal.jit.Warmup;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.metrics.RankCounters;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.status.StatusServer;
import java.util.function.Function;

/** What all the groups of one rank share. It leaves the job when the last of them closes. */
final class RankContext {
  final ControlPlane control;
  final Recorder recorder;
  final FailureCoordinator coordinator;
  final HostTable hosts;
  final TransportSelector transports;
  final RankCounters counters;
  final boolean reproducible;
  final Warmup warmup;

  private final Cleanup closers = new Cleanup();
  private int users = 1;

  /** Joins the job. The caller is the first user. */
  RankContext(Config config, Function<Settings, TransportPlan> planner) {
    Settings settings = new Settings(config.variables());
    for (String warning : settings.warnings()) {
      System.getLogger("dev.weft").log(System.Logger.Level.WARNING, warning);
    }
    reproducible = settings.reproducible();
    TransportPlan plan = planner.apply(settings);
    control = ControlPlane.join(config);
    closers.add(control::close);
    try {
      recorder =
          Recorder.start(
              settings.recorder(),
              control.rank(),
              control.size(),
              control.hostName(control.rank()),
              control.jobId());
      closers.add(recorder::close);
      coordinator = new FailureCoordinator(control, recorder);
      closers.add(coordinator::close);
      hosts =
          new HostTable(
              control,
              "WEFT_TRANSPORT="
                  + plan.choice().describe()
                  + " and WEFT_REPRODUCIBLE="
                  + (reproducible ? 1 : 0));
      transports = new TransportSelector(control, plan);
      closers.add(transports::close);
      counters = new RankCounters(control.rank(), control.size(), this::transportTo);
      ObserverPort observers = control.observerPort();
      if (observers != null) {
        closers.add(
            new StatusServer(observers, recorder, coordinator::activity, counters::snapshot)
                ::close);
      }
      closers.add(coordinator::awaitDeliveries);
      warmup = Kernels.newWarmup(control.timeout());
    } catch (RuntimeException | Error e) {
      try {
        control.failIfExhausted(e);
      } finally {
        closers.run();
      }
      throw e;
    }
  }

  String transportTo(int worldRank) {
    return transports.between(control.rank(), worldRank).name();
  }

  synchronized void retain() {
    users++;
  }

  void release() {
    synchronized (this) {
      if (--users > 0) {
        return;
      }
    }
    closers.run();
  }
}
