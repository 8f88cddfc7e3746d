package dev.weft.internal.failure;

import dev.weft.GroupAbortedException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.shrink.AgreementMessage;
import dev.weft.internal.shrink.Readiness;
import dev.weft.internal.shrink.ShrinkProtocol;
import dev.weft.internal.shrink.Successor;
import dev.weft.internal.shrink.SurvivorAgreement;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Runs the {@link ShrinkProtocol} on the caller's thread, for as long as this rank wants it. */
final class ShrinkCall {
  private final FailureCoordinator coordinator;
  private final GroupHealth health;
  private final ControlPlane control;

  ShrinkCall(FailureCoordinator coordinator, GroupHealth health) {
    this.coordinator = coordinator;
    this.health = health;
    control = coordinator.control;
  }

  Successor run(Readiness readiness) {
    long arrivalNanos = Math.max(control.joinTimeout().toNanos(), 3 * coordinator.answerNanos);
    ShrinkProtocol.Limits limits =
        new ShrinkProtocol.Limits(coordinator.answerNanos, arrivalNanos, this::isBlamed);
    SurvivorAgreement agreement;
    ShrinkProtocol protocol;
    synchronized (coordinator) {
      agreement = coordinator.agreement(health.record);
      protocol =
          new ShrinkProtocol(
              agreement,
              coordinator.peers,
              health.group.name(),
              health.group.members(),
              readiness,
              limits,
              ThreadLocalRandom.current());
      coordinator.notifier.tellMembers(health.record, new AgreementMessage.Shrinking());
    }
    for (PauseAwareTimer time = new PauseAwareTimer(); ; time.nap()) {
      synchronized (coordinator) {
        if (agreement.decision() == null) {
          checkStillWanted(time.elapsed());
        }
        Successor successor = protocol.step(time.elapsed());
        if (successor != null) {
          return successor;
        }
      }
    }
  }

  private boolean isBlamed(int member) {
    Failure failure = health.failure();
    return failure != null && failure.blamesUnresponsive() && failure.culprits().contains(member);
  }

  private void checkStillWanted(long elapsed) {
    if (Thread.currentThread().isInterrupted() || health.isCalledOff()) {
      throw aborted(" was interrupted, aborted or closed during shrink()");
    }
    if (coordinator.peers.isExiting()) {
      throw aborted(" is exiting, so it can be in no new group");
    }
    for (int member : health.group.members()) {
      ShortageException shortage = control.shortageTowards(member);
      if (shortage != null && elapsed > coordinator.answerNanos) {
        throw shortage;
      }
    }
  }

  private GroupAbortedException aborted(String why) {
    return new GroupAbortedException(control.name(control.rank()) + why, List.of(control.rank()));
  }
}
