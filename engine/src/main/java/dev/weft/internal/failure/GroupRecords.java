package dev.weft.internal.failure;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** A rank's {@link GroupRecord}s by group, in bounded memory. The coordinator's lock guards it. */
final class GroupRecords {
  private static final int MOST_DORMANT = 1024;

  /** Groups that are open here, and those with votes, which must never be forgotten. */
  private final Map<Long, GroupRecord> kept = new HashMap<>();

  private final SequencedMap<Long, GroupRecord> dormant = new LinkedHashMap<>();

  /** A group's record, which is made if there is none. */
  GroupRecord of(long id) {
    GroupRecord record = kept.get(id);
    if (record == null) {
      record = dormant.computeIfAbsent(id, GroupRecord::new);
    }
    while (dormant.size() > MOST_DORMANT) {
      dormant.pollFirstEntry();
    }
    return record;
  }

  GroupRecord keep(GroupRecord record) {
    kept.put(record.id, record);
    dormant.remove(record.id);
    return record;
  }

  /** Lets the record of a closed group be forgotten in time, unless it holds votes. */
  void release(GroupRecord record) {
    if (record.agreement == null) {
      dormant.put(record.id, record);
      kept.remove(record.id);
    }
  }

  List<GroupRecord> all() {
    List<GroupRecord> all = new ArrayList<>(kept.values());
    all.addAll(dormant.values());
    return all;
  }
}
