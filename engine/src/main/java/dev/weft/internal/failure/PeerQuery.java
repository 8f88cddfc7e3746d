package dev.weft.internal.failure;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** One question, put to any ranks any number of times, and each rank's latest answer. */
final class PeerQuery<T> implements AutoCloseable {
  private final FailureCoordinator coordinator;
  private final Function<MessageDecoder, T> reader;
  private final Map<Integer, T> answers = new ConcurrentHashMap<>();
  private final long number;
  private final byte[] question;

  PeerQuery(
      FailureCoordinator coordinator,
      MessageType notice,
      long group,
      Consumer<MessageEncoder> details,
      Function<MessageDecoder, T> reader) {
    this.coordinator = coordinator;
    this.reader = reader;
    number = coordinator.surveyNumbers.incrementAndGet();
    MessageEncoder out = notice.about(group).putLong(number);
    details.accept(out);
    question = out.toBytes();
  }

  void ask(int rank) {
    coordinator.surveys.put(number, this);
    coordinator.tell(rank, question);
  }

  void askAfresh(int rank) {
    answers.remove(rank);
    ask(rank);
  }

  void answered(int rank, MessageDecoder answer) {
    answers.put(rank, reader.apply(answer));
  }

  Map<Integer, T> answers() {
    return Map.copyOf(answers);
  }

  @Override
  public void close() {
    coordinator.surveys.remove(number);
  }
}
