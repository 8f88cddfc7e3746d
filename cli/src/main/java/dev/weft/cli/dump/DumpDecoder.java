package dev.weft.cli.dump;

import static dev.weft.cli.dump.TypedFields.flag;
import static dev.weft.cli.dump.TypedFields.integer;
import static dev.weft.cli.dump.TypedFields.integerOr;
import static dev.weft.cli.dump.TypedFields.rank;
import static dev.weft.cli.dump.TypedFields.text;
import static dev.weft.cli.dump.TypedFields.textOrEmpty;

import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpEncoder;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.DumpOrigin.Trigger;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.JobMembers;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringTokenizer;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Makes a dump of the values in a file, whoever wrote it. Unknown keys are ignored. */
final class DumpDecoder {
  private final TypedFields values;
  private final EntryDecoder entries;

  private DumpDecoder(TypedFields values) {
    this.values = values;
    this.entries = new EntryDecoder(values);
  }

  /** PyTorch's dumps do not hold their rank, and get rank 0 here. */
  static Dump decode(@Nullable Object document, TypedFields values) throws BadDumpException {
    return new DumpDecoder(values).decode(document);
  }

  /** Adds what PyTorch's dumps leave to their files. */
  static Dump withFile(Dump dump, int rank, DumpFile file) {
    return new Dump(
        rank,
        dump.origin(),
        dump.groups(),
        dump.enqueuedByGroupId(),
        dump.completedByGroupId(),
        dump.calls(),
        dump.origin() == null ? file.time() : 0);
  }

  private Dump decode(@Nullable Object document) throws BadDumpException {
    ValueNode top = values.dictionary(document, "the content");
    if (top.find("version") == null
        || (top.find("pg_config") == null && top.find("entries") == null)) {
      throw new BadDumpException("it lacks a dump's keys: version, and entries or pg_config");
    }
    ValueNode weft = values.dictionaryOrEmpty(top.find("weft"), "weft");
    DumpOrigin origin = weft.size() == 0 ? null : origin(weft);
    int rank = origin == null ? 0 : rank(weft.find("rank"), "rank");
    if (origin != null && rank >= origin.worldSize()) {
      throw new BadDumpException("its rank is not below its world_size");
    }
    Map<String, ValueNode> statuses = byName(top.find("pg_status"), "pg_status");
    Map<String, ValueNode> extras = byName(weft.find("groups"), "groups");
    List<GroupState> groups = new ArrayList<>();
    for (Map.Entry<String, ValueNode> group :
        byName(top.find("pg_config"), "pg_config").entrySet()) {
      ValueNode extra = extras.getOrDefault(group.getKey(), ValueNode.EMPTY_DICTIONARY);
      groups.add(group(group.getKey(), group.getValue(), extra, statuses));
    }
    Map<Long, Long> enqueued = new HashMap<>();
    Map<Long, Long> completed = new HashMap<>();
    if (origin == null) {
      for (Map.Entry<String, ValueNode> status : statuses.entrySet()) {
        long id = integer(status.getKey(), "a pg_id");
        enqueued.put(id, last(status.getValue(), "enqueued"));
        completed.put(id, last(status.getValue(), "completed"));
      }
    }
    return new Dump(rank, origin, groups, enqueued, completed, calls(top.find("entries")), 0);
  }

  private List<RecordedCall> calls(@Nullable Object value) throws BadDumpException {
    if (value == null) {
      return List.of();
    }
    ValueNode list = values.node(value, "entries", false);
    List<RecordedCall> calls = new ArrayList<>(list.size());
    try {
      for (int i = 0; i < list.size(); i++) {
        calls.add(entries.decode(list.get(i)));
      }
    } catch (BadDumpException e) {
      throw new BadDumpException("in entry " + calls.size() + ", " + e.getMessage());
    }
    return calls;
  }

  private DumpOrigin origin(ValueNode weft) throws BadDumpException {
    long version = integer(weft.find("format_version"), "format_version");
    if (version > DumpEncoder.FORMAT_VERSION) {
      throw new BadDumpException("it has format version " + version + "; use a newer Weft");
    }
    Trigger trigger =
        switch (textOrEmpty(weft.find("trigger"), "trigger")) {
          case "failure" -> Trigger.FAILURE;
          case "request" -> Trigger.REQUEST;
          case "signal" -> Trigger.SIGNAL;
          default -> Trigger.API;
        };
    return new DumpOrigin(
        text(weft.find("job"), "job"),
        rank(weft.find("world_size"), "world_size"),
        textOrEmpty(weft.find("host"), "host"),
        integerOr(weft.find("pid"), "pid", 0),
        integer(weft.find("time_dumped_ns"), "time_dumped_ns"),
        trigger,
        textOrEmpty(weft.find("request"), "request"),
        flag(weft.find("active_only"), "active_only"),
        textOrEmpty(weft.find("failure"), "failure"),
        integerOr(weft.find("time_failed_ns"), "time_failed_ns", 0),
        entries.frames(weft.find("frames")),
        new RecordedVerdict(
            textOrEmpty(weft.find("failure_kind"), "failure_kind"),
            textOrEmpty(weft.find("failed_group"), "failed_group"),
            ranksOrEmpty(weft.find("culprits"))),
        members(weft));
  }

  private JobMembers members(ValueNode weft) throws BadDumpException {
    ValueNode node = values.dictionaryOrEmpty(weft.find("hosts"), "hosts");
    Map<String, List<Integer>> hosts = new TreeMap<>();
    for (int i = 0; i < node.size(); i += 2) {
      hosts.put(text(node.get(i), "a key of hosts"), ranks(node.get(i + 1)));
    }
    return new JobMembers(values.share(hosts), ranksOrEmpty(weft.find("left")));
  }

  private List<Integer> ranksOrEmpty(@Nullable Object value) throws BadDumpException {
    return value == null ? List.of() : ranks(value);
  }

  private GroupState group(
      String name, ValueNode config, ValueNode extra, Map<String, ValueNode> statuses)
      throws BadDumpException {
    long id = integerOr(extra.find("pg_id"), "pg_id", -1);
    ValueNode status = statuses.get(Long.toString(id));
    return new GroupState(
        name,
        textOrEmpty(config.find("desc"), "desc"),
        id,
        ranks(config.find("ranks")),
        last(status, "enqueued"),
        last(status, "started"),
        last(status, "completed"),
        counts(extra.find("sent"), "sent"),
        counts(extra.find("received"), "received"));
  }

  private static long last(@Nullable ValueNode status, String stage) throws BadDumpException {
    String key = "last_" + stage + "_collective";
    return status == null ? -1 : Math.max(0, integerOr(status.find(key), key, 0));
  }

  private List<Integer> ranks(@Nullable Object value) throws BadDumpException {
    if (!(value instanceof String text)) {
      return values.share(values.list(value, "ranks", item -> rank(item, "an item of ranks")));
    }
    values.charge(text.length());
    // Every member of a group lists all the others, so parsing each list would be quadratic.
    return values.share(text, DumpDecoder::ranksIn);
  }

  private static List<Integer> ranksIn(@Nullable Object value) throws BadDumpException {
    String text = String.valueOf(value);
    List<Integer> ranks = new ArrayList<>();
    for (StringTokenizer items = new StringTokenizer(text, "[], "); items.hasMoreTokens(); ) {
      ranks.add(rank(items.nextToken(), "an item of ranks"));
    }
    return List.copyOf(ranks);
  }

  private Map<Integer, Long> counts(@Nullable Object value, String key) throws BadDumpException {
    ValueNode node = values.dictionaryOrEmpty(value, key);
    Map<Integer, Long> counts = new TreeMap<>();
    for (int i = 0; i < node.size(); i += 2) {
      counts.put(rank(node.get(i), "a key of " + key), integer(node.get(i + 1), key));
    }
    return counts;
  }

  private Map<String, ValueNode> byName(@Nullable Object value, String key)
      throws BadDumpException {
    ValueNode node = values.dictionaryOrEmpty(value, key);
    Map<String, ValueNode> members = new TreeMap<>();
    for (int i = 0; i < node.size(); i += 2) {
      String name =
          node.get(i) instanceof Long id ? id.toString() : text(node.get(i), "a key of " + key);
      members.put(name, values.dictionary(node.get(i + 1), "an item of " + key));
    }
    return members;
  }
}
