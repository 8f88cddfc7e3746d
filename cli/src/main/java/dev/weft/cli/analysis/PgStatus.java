package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One rank's {@code pg_status} by the names of groups. PyTorch lists it by ids that differ between
 * ranks, and only an entry tells which group has which id. Each number is that of the latest call,
 * which may be a collective, a send or a receive.
 */
final class PgStatus {
  static final long UNKNOWN = -1;

  private final Dump dump;
  private final Map<String, Long> ids;

  /** {@code idsInEntries} holds the id of each group that has an entry in the dump. */
  PgStatus(Dump dump, Map<String, Long> idsInEntries) {
    this.dump = dump;
    Map<String, Long> inOrder = inOrderOfCreation(dump);
    boolean fits = inOrder.entrySet().containsAll(idsInEntries.entrySet());
    ids = new HashMap<>(fits ? inOrder : idsInEntries);
    if (!ids.containsValue(0L)) {
      ids.putIfAbsent(Dump.WORLD, 0L);
    }
  }

  /** Names and ids both count up as groups are made, and both tables hold the groups in use. */
  private static Map<String, Long> inOrderOfCreation(Dump dump) {
    List<Long> ids = dump.enqueuedByGroupId().keySet().stream().sorted().toList();
    List<String> names = dump.groups().stream().map(GroupState::name).toList();
    if (names.size() != ids.size()
        || (names.size() > 1 && !names.stream().allMatch(PgStatus::isCounter))) {
      return Map.of();
    }
    List<String> sorted = names.stream().sorted(GroupCalls.BY_NAME).toList();
    Map<String, Long> byName = new HashMap<>();
    for (int i = 0; i < ids.size(); i++) {
      byName.put(sorted.get(i), ids.get(i));
    }
    return byName;
  }

  /** Other names are hashes of the members. */
  private static boolean isCounter(String name) {
    return !name.isEmpty() && name.length() < 10 && name.chars().allMatch(Character::isDigit);
  }

  long enqueued(String group) {
    return lookUp(dump.enqueuedByGroupId(), group);
  }

  long completed(String group) {
    return lookUp(dump.completedByGroupId(), group);
  }

  /** Whether a group whose name is unknown has come to this number. */
  boolean hasUnnamedGroupAt(long number) {
    return dump.enqueuedByGroupId().entrySet().stream()
        .anyMatch(status -> status.getValue() == number && !ids.containsValue(status.getKey()));
  }

  private long lookUp(Map<Long, Long> numbers, String group) {
    Long id = ids.get(group);
    return id == null ? UNKNOWN : numbers.getOrDefault(id, UNKNOWN);
  }
}
