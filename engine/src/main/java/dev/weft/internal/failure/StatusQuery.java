package dev.weft.internal.failure;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Asks ranks what they are doing, any number of times, and keeps each rank's latest answer. */
final class StatusQuery implements AutoCloseable {
  private final FailureCoordinator coordinator;
  private final Map<Integer, RankStatus> answers = new ConcurrentHashMap<>();
  private final long number;
  private final byte[] question;

  /** Asks about a group's collective with that sequence number, or about none if it is 0. */
  StatusQuery(FailureCoordinator coordinator, long group, long sequence) {
    this.coordinator = coordinator;
    number = coordinator.queryNumbers.incrementAndGet();
    question = MessageType.ASK_STATUS.about(group).putLong(number).putLong(sequence).toBytes();
  }

  void ask(int rank) {
    coordinator.queries.put(number, this);
    coordinator.tell(rank, question);
  }

  void askAfresh(int rank) {
    answers.remove(rank);
    ask(rank);
  }

  void answered(int rank, RankStatus status) {
    answers.put(rank, status);
  }

  Map<Integer, RankStatus> answers() {
    return Map.copyOf(answers);
  }

  @Override
  public void close() {
    coordinator.queries.remove(number);
  }
}
