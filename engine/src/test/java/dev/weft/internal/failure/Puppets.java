package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.control.ReservedPort;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/** A job of real processes, with the same patient limits as {@link Ranks}. */
final class Puppets implements AutoCloseable {
  private final ReservedPort port = new ReservedPort();
  private final List<PuppetProcess> ranks = new ArrayList<>();

  Puppets(int size, Path traces, String transport) {
    this(size, traces, rank -> Map.of("WEFT_TRANSPORT", transport), rank -> List.of());
  }

  Puppets(
      int size,
      Path traces,
      IntFunction<Map<String, String>> settings,
      IntFunction<List<String>> wrappers) {
    try {
      for (int rank = 0; rank < size; rank++) {
        Map<String, String> variables = new HashMap<>(Ranks.patientSettings(traces));
        variables.put("WEFT_RANK", Integer.toString(rank));
        variables.put("WEFT_WORLD_SIZE", Integer.toString(size));
        variables.put("WEFT_COORDINATOR", port.coordinator());
        variables.putAll(settings.apply(rank));
        ranks.add(new PuppetProcess(wrappers.apply(rank), variables));
      }
      ranks.forEach(rank -> assertThat(rank.answer()).isEqualTo("ok joined"));
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  PuppetProcess get(int rank) {
    return ranks.get(rank);
  }

  List<PuppetProcess> all() {
    return ranks;
  }

  List<PuppetProcess> except(int rank) {
    return ranks.stream().filter(other -> !other.equals(get(rank))).toList();
  }

  /** Gives all the ranks a command at once, and returns their answers. */
  static List<String> ask(List<PuppetProcess> ranks, String command) {
    ranks.forEach(rank -> rank.tell(command));
    return answers(ranks);
  }

  static List<String> answers(List<PuppetProcess> ranks) {
    return ranks.stream().map(PuppetProcess::answer).toList();
  }

  @Override
  public void close() {
    ranks.forEach(PuppetProcess::close);
    port.close();
  }
}
