package dev.weft.recorder.dump;

import static dev.weft.recorder.dump.Values.flag;
import static dev.weft.recorder.dump.Values.integer;
import static dev.weft.recorder.dump.Values.integerOr;
import static dev.weft.recorder.dump.Values.rank;
import static dev.weft.recorder.dump.Values.text;
import static dev.weft.recorder.dump.Values.textOrEmpty;

import dev.weft.io.AtomicFiles;
import dev.weft.recorder.dump.Origin.Trigger;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringTokenizer;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentMap;
import org.jspecify.annotations.Nullable;

/** Reads one dump, whoever wrote it and in whichever encoding. Unknown keys are ignored. */
final class DumpDecoder {
  private static final long MOST_BYTES = 512L << 20;

  private final Values values;
  private final EntryDecoder entries;

  private DumpDecoder(Values values) {
    this.values = values;
    this.entries = new EntryDecoder(values);
  }

  /** Reads a file; {@code rankInName} counts only for PyTorch, whose dumps do not hold the rank. */
  static Dump read(Path file, int rankInName, ConcurrentMap<Object, Object> shared)
      throws BadDumpException {
    try {
      long size = Files.size(file);
      if (size > MOST_BYTES) {
        throw new BadDumpException("it is larger than " + (MOST_BYTES >> 20) + " MiB");
      }
      return new DumpDecoder(new Values(size, shared)).decode(parse(file), rankInName);
    } catch (IOException e) {
      throw new BadDumpException(AtomicFiles.explain(e));
    }
  }

  private static @Nullable Object parse(Path file) throws BadDumpException, IOException {
    int first;
    try (InputStream in = Files.newInputStream(file)) {
      first = in.read();
    }
    if (first == Opcode.PROTO) {
      return PickleReader.read(Files.readAllBytes(file));
    }
    // White space, a brace, or the start of a byte order mark or of wide text.
    if (first >= 0 && " \t\r\n{\u00ef\u00fe\u00ff\0".indexOf(first) < 0) {
      throw new BadDumpException("it is neither a pickle of protocol 2 to 5 nor a JSON object");
    }
    try (InputStream in = Files.newInputStream(file)) {
      return JsonReader.read(in);
    }
  }

  private Dump decode(@Nullable Object document, int rankInName) throws BadDumpException {
    Node top = values.dictionary(document, "the content");
    if (top.find("version") == null || top.find("pg_config") == null) {
      throw new BadDumpException("it lacks the keys version and pg_config of a dump");
    }
    Node weft = values.dictionaryOrEmpty(top.find("weft"), "weft");
    Origin origin = weft.size() == 0 ? null : origin(weft);
    int rank = origin == null ? rankInName : rank(weft.find("rank"), "rank");
    if (origin != null && rank >= origin.worldSize()) {
      throw new BadDumpException("its rank is not below its world_size");
    }
    Map<String, Node> statuses = byName(top.find("pg_status"), "pg_status");
    Map<String, Node> extras = byName(weft.find("groups"), "groups");
    List<GroupState> groups = new ArrayList<>();
    for (Map.Entry<String, Node> group : byName(top.find("pg_config"), "pg_config").entrySet()) {
      Node extra = extras.getOrDefault(group.getKey(), new Node(true));
      groups.add(group(group.getKey(), group.getValue(), extra, statuses));
    }
    Map<Long, Long> enqueued = new HashMap<>();
    if (origin == null) {
      for (Map.Entry<String, Node> status : statuses.entrySet()) {
        enqueued.put(integer(status.getKey(), "a pg_id"), last(status.getValue(), "enqueued"));
      }
    }
    return new Dump(rank, origin, groups, enqueued, calls(top.find("entries")));
  }

  private List<Call> calls(@Nullable Object value) throws BadDumpException {
    Node list = value == null ? new Node(false) : values.node(value, "entries", false);
    List<Call> calls = new ArrayList<>(list.size());
    try {
      for (int i = 0; i < list.size(); i++) {
        calls.add(entries.decode(list.get(i)));
      }
    } catch (BadDumpException e) {
      throw new BadDumpException("in entry " + calls.size() + ", " + e.getMessage());
    }
    return calls;
  }

  private Origin origin(Node weft) throws BadDumpException {
    long version = integer(weft.find("format_version"), "format_version");
    if (version > DumpEncoder.FORMAT_VERSION) {
      throw new BadDumpException("it has format version " + version + "; use a newer Weft");
    }
    Trigger trigger =
        switch (textOrEmpty(weft.find("trigger"), "trigger")) {
          case "failure" -> Trigger.FAILURE;
          case "request" -> Trigger.REQUEST;
          default -> Trigger.API;
        };
    return new Origin(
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
        entries.frames(weft.find("frames")));
  }

  private GroupState group(String name, Node config, Node extra, Map<String, Node> statuses)
      throws BadDumpException {
    long id = integerOr(extra.find("pg_id"), "pg_id", -1);
    Node status = statuses.get(Long.toString(id));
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

  private static long last(@Nullable Node status, String stage) throws BadDumpException {
    String key = "last_" + stage + "_collective";
    return status == null ? -1 : Math.max(0, integerOr(status.find(key), key, 0));
  }

  private List<Integer> ranks(@Nullable Object value) throws BadDumpException {
    if (!(value instanceof String text)) {
      return values.share(values.list(value, "ranks", item -> rank(item, "an item of ranks")));
    }
    values.charge(text.length());
    List<Integer> ranks = new ArrayList<>();
    for (StringTokenizer items = new StringTokenizer(text, "[], "); items.hasMoreTokens(); ) {
      ranks.add(rank(items.nextToken(), "an item of ranks"));
    }
    return values.share(List.copyOf(ranks));
  }

  private Map<Integer, Long> counts(@Nullable Object value, String key) throws BadDumpException {
    Node node = values.dictionaryOrEmpty(value, key);
    Map<Integer, Long> counts = new TreeMap<>();
    for (int i = 0; i < node.size(); i += 2) {
      counts.put(rank(node.get(i), "a key of " + key), integer(node.get(i + 1), key));
    }
    return counts;
  }

  private Map<String, Node> byName(@Nullable Object value, String key) throws BadDumpException {
    Node node = values.dictionaryOrEmpty(value, key);
    Map<String, Node> members = new TreeMap<>();
    for (int i = 0; i < node.size(); i += 2) {
      String name =
          node.get(i) instanceof Long id ? id.toString() : text(node.get(i), "a key of " + key);
      members.put(name, values.dictionary(node.get(i + 1), "an item of " + key));
    }
    return members;
  }
}
