package dev.weft.runtime.failure;

import dev.weft.bootstrap.Decoder;
import dev.weft.bootstrap.Encoder;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** One question, put to any ranks any number of times, and each rank's latest answer. */
final class Survey<T> implements AutoCloseable {
  private final Supervisor supervisor;
  private final Function<Decoder, T> reader;
  private final Map<Integer, T> answers = new ConcurrentHashMap<>();
  private final long number;
  private final byte[] question;

  Survey(
      Supervisor supervisor,
      Notice notice,
      long group,
      Consumer<Encoder> details,
      Function<Decoder, T> reader) {
    this.supervisor = supervisor;
    this.reader = reader;
    number = supervisor.surveyNumbers.incrementAndGet();
    Encoder out = notice.about(group).putLong(number);
    details.accept(out);
    question = out.toBytes();
  }

  void ask(int rank) {
    supervisor.surveys.put(number, this);
    supervisor.tell(rank, question);
  }

  void askAfresh(int rank) {
    answers.remove(rank);
    ask(rank);
  }

  void answered(int rank, Decoder answer) {
    answers.put(rank, reader.apply(answer));
  }

  Map<Integer, T> answers() {
    return Map.copyOf(answers);
  }

  @Override
  public void close() {
    supervisor.surveys.remove(number);
  }
}
