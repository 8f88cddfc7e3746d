package dev.weft.internal.group;

import dev.weft.internal.admission.JobAdvertiser;
import dev.weft.internal.admission.MemberAddresses;
import dev.weft.internal.admission.NewcomerQueue;
import dev.weft.internal.admission.Participant;
import dev.weft.internal.admission.RecordKeeper;
import dev.weft.internal.admission.Roster;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.MemberPort;
import dev.weft.internal.metrics.RankCounters;
import dev.weft.internal.rendezvous.GroupPosition;
import dev.weft.internal.rendezvous.JoinMark;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.rendezvous.Membership;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a rank of an elastic job keeps from one epoch to the next. Everything that depends on the
 * number or the order of ranks is in a {@link RankContext}, which each epoch makes anew.
 */
final class ElasticRank {
  final Settings settings;
  final TransportPlan plan;
  final MemberAddresses sources;
  final RecordKeeper keeper;
  final RankCounters counters = new RankCounters();

  /** The parts that exist once this rank is a member that newcomers can reach. */
  private record Services(
      MemberPort port, Participant self, NewcomerQueue queue, JobAdvertiser advertiser) {}

  private volatile @Nullable Services services;
  private volatile @Nullable ControlPlane control;
  private volatile @Nullable Roster roster;

  private long latestEpoch;
  private JoinMark.Standing standing = JoinMark.Standing.NONE;
  private int contexts;
  private boolean isOut;

  ElasticRank(Settings settings, TransportPlan plan) {
    this.settings = settings;
    this.plan = plan;
    sources = new MemberAddresses(settings);
    keeper = new RecordKeeper(sources);
  }

  String sharedSettings() {
    return RankContext.sharedSettings(settings, plan, true);
  }

  /** Sets up an epoch that the members have not agreed on yet. The caller is its first user. */
  RankContext setUp(Roster next, MemberPort port, Participant self, BooleanSupplier calledOff) {
    latestEpoch = next.epoch();
    return new RankContext(
        settings,
        plan,
        this,
        next.hadCutCable(),
        () ->
            ControlPlane.joinEpoch(
                settings, port, next.membership(self.id()), next.slots(), calledOff));
  }

  /** The same, for a rank that is a member already. */
  RankContext setUp(Roster next, BooleanSupplier calledOff) {
    Services current = Objects.requireNonNull(services);
    return setUp(next, current.port, current.self, calledOff);
  }

  /** Makes an epoch this rank's current one. */
  void enter(RankContext context, Roster next) {
    ControlPlane entered = context.control;
    MemberPort port = Objects.requireNonNull(entered.port());
    control = entered;
    roster = next;
    latestEpoch = next.epoch();
    entered.makeCurrent();
    context.recorder.markElastic(next.epoch() - Membership.FIRST_EPOCH);
    Services current = services;
    if (current == null) {
      Participant self = next.ranks().get(entered.rank());
      LaunchPlace place = sources.place();
      String attempt =
          place == null ? settings.launcherVariables().text("WEFT_ATTEMPT") : place.attempt();
      NewcomerQueue queue =
          new NewcomerQueue(port, attempt == null ? "" : attempt, sharedSettings(), next);
      current = new Services(port, self, queue, new JobAdvertiser(port, sources, self, next));
      services = current;
    }
    noteGroup(next.ranks());
    current.queue.update(next);
    current.advertiser.update(next);
  }

  /** Notes who is left of the current epoch. */
  void goOnWith(List<Integer> survivors) {
    Services current = services;
    if (current != null) {
      List<Integer> slots = roster().slots();
      boolean isFirst = roster().ranks().get(survivors.getFirst()).equals(current.self);
      current.advertiser.setCalling(isFirst && slots.get(survivors.getFirst()) != 0);
      noteGroup(survivors.stream().map(roster().ranks()::get).toList());
    }
  }

  /** This rank will be in no later group, so newcomers must not wait here. */
  void dropOut() {
    stopServices(false);
  }

  /**
   * Whether newcomers can reach this rank. The only rank of a job with no coordinator has no port.
   */
  boolean isReachable() {
    return services != null;
  }

  /** The newcomers that wait at this member. It allocates nothing. */
  List<Participant> waiting() {
    Services current = services;
    return current == null ? List.of() : current.queue.waiting();
  }

  boolean hasGrown() {
    Roster current = roster;
    return current != null && current.epoch() > Membership.FIRST_EPOCH;
  }

  void invite(Roster next) {
    keeper.prepareFor(next);
    Objects.requireNonNull(services).queue.invite(next);
  }

  Roster roster() {
    return Objects.requireNonNull(roster);
  }

  /** The latest epoch that this rank has tried to set up. */
  long latestEpoch() {
    return latestEpoch;
  }

  /** The control plane of the current epoch, or the given one before there is any. */
  ControlPlane controlOr(ControlPlane first) {
    return Objects.requireNonNullElse(control, first);
  }

  synchronized void retain() {
    contexts++;
  }

  synchronized void release() {
    if (--contexts == 0) {
      stopServices(true);
    }
  }

  private synchronized void stopServices(boolean inGoodOrder) {
    Services current = services;
    if (current != null && !isOut) {
      current.advertiser.close();
      current.queue.close(inGoodOrder);
      isOut = true;
      if (inGoodOrder) {
        mark(new JoinMark.Standing(JoinMark.State.LEFT, standing.group(), standing.ranks()));
      }
      keeper.leave(Objects.requireNonNull(control), roster(), inGoodOrder);
    }
  }

  private void noteGroup(List<Participant> members) {
    GroupPosition position = new GroupPosition(roster().epoch(), members.size());
    Set<Integer> slots =
        members.stream()
            .filter(each -> !each.isExtra())
            .map(Participant::slot)
            .collect(Collectors.toSet());
    mark(new JoinMark.Standing(JoinMark.State.JOINED, position, slots));
    keeper.entered(position, members);
  }

  private synchronized void mark(JoinMark.Standing next) {
    standing = next;
    JoinMark.write(settings.launcherVariables(), next);
  }
}
