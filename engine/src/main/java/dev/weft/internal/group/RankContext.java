package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.ObserverPort;
import dev.weft.internal.device.NcclRank;
import dev.weft.internal.failure.FailureCoordinator;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.jit.Warmup;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.metrics.RankCounters;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.status.StatusServer;
import dev.weft.internal.vote.VoteService;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all the groups of one rank share in one epoch. It leaves that epoch when the last of them
 * closes.
 */
final class RankContext {
  final ControlPlane control;
  final Recorder recorder;
  final FailureCoordinator coordinator;
  final HostTable hosts;
  final TransportSelector transports;
  final RankCounters counters;
  final VoteService votes;
  final NcclSettings ncclSettings;
  final boolean reproducible;
  final Warmup warmup;
  final OpenSubgroups subgroups = new OpenSubgroups();

  /** Null unless the job can grow. */
  final @Nullable ElasticRank elastic;

  private final Cleanup closers = new Cleanup();
  private int users = 1;

  /** Made on first use, so that a JVM without a GPU loads no class for one. */
  private volatile @Nullable NcclRank nccl;

  /** Joins a job that cannot grow. The caller is the first user. */
  static RankContext join(Config config, Function<Settings, TransportPlan> planner) {
    Settings settings = readSettings(config);
    return new RankContext(
        settings, planner.apply(settings), null, false, () -> ControlPlane.join(config));
  }

  static Settings readSettings(Config config) {
    Settings settings = new Settings(config.variables());
    for (String warning : settings.warnings()) {
      System.getLogger("dev.weft").log(System.Logger.Level.WARNING, warning);
    }
    return settings;
  }

  /** The settings that all ranks must share, as messages show them. */
  static String sharedSettings(Settings settings, TransportPlan plan, boolean elastic) {
    return ("WEFT_TRANSPORT=" + plan.choice().describe())
        + (" and WEFT_REPRODUCIBLE=" + (settings.reproducible() ? 1 : 0))
        + (elastic ? " (with Weft.join)" : "");
  }

  /** Starts an epoch together with its other ranks. The caller is the first user. */
  RankContext(
      Settings settings,
      TransportPlan plan,
      @Nullable ElasticRank elastic,
      boolean rdmaIsOptional,
      Supplier<ControlPlane> joiner) {
    this.elastic = elastic;
    reproducible = settings.reproducible();
    ncclSettings = settings.nccl();
    closers.add(this::awaitCommunicators);
    control = joiner.get();
    closers.add(control::close);
    try {
      if (elastic != null) {
        closers.add(elastic::release);
        elastic.retain();
      }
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
      votes = VoteService.start(control);
      hosts = new HostTable(control, sharedSettings(settings, plan, elastic != null));
      transports = new TransportSelector(control, plan, rdmaIsOptional);
      closers.add(transports::close);
      counters = elastic == null ? new RankCounters() : elastic.counters;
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

  /** Notes the group with which the job goes on: the whole epoch, or what is left of it. */
  void goOnWith(GroupId group) {
    int self = control.rank();
    counters.renumber(self, control.size(), peer -> transports.between(group, self, peer).name());
    if (elastic != null) {
      elastic.goOnWith(group.members());
    }
  }

  synchronized NcclRank nccl() {
    if (nccl == null) {
      nccl = new NcclRank();
    }
    return nccl;
  }

  private void awaitCommunicators() {
    NcclRank made = nccl;
    if (made != null) {
      made.close();
    }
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
