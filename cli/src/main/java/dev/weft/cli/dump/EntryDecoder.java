package dev.weft.cli.dump;

import static dev.weft.cli.dump.TypedFields.flag;
import static dev.weft.cli.dump.TypedFields.integer;
import static dev.weft.cli.dump.TypedFields.integerOr;
import static dev.weft.cli.dump.TypedFields.text;
import static dev.weft.cli.dump.TypedFields.textOrEmpty;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Caller;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.StackFrame;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decodes the entries of one dump, each of which describes one call. */
final class EntryDecoder {
  private static final Pattern PEER = Pattern.compile(" (\\d{1,6}) ?(->|<-) ?(\\d{1,6})");
  private static final Map<String, Key> KEYS = new HashMap<>();

  private enum Key {
    RECORD_ID,
    PG_ID,
    PROCESS_GROUP,
    COLLECTIVE_SEQ_ID,
    P2P_SEQ_ID,
    IS_P2P,
    PROFILING_NAME,
    INPUT_SIZES,
    OUTPUT_SIZES,
    INPUT_DTYPES,
    OUTPUT_DTYPES,
    STATE,
    RETIRED,
    TIME_CREATED_NS,
    TIME_DISCOVERED_STARTED_NS,
    TIME_DISCOVERED_COMPLETED_NS,
    DURATION_MS,
    TIMEOUT_MS,
    THREAD_ID,
    THREAD_NAME,
    FRAMES,
    WEFT_REDUCE_OP,
    WEFT_LABEL,
    WEFT_ROOT,
    WEFT_SEND_INDEX,
    WEFT_RECV_INDEX,
    WEFT_TIME_FAILED_NS;

    final String text = name().toLowerCase(Locale.ROOT);
  }

  /** The parts of a profiling name such as {@code nccl:send 0->1}. */
  private record Name(String backend, String operation, int self, int destination, int source) {}

  static {
    for (Key key : Key.values()) {
      KEYS.put(key.text, key);
    }
  }

  private final TypedFields values;

  /** The entry's values by key, and then a place for those of unknown keys. */
  private final int[] fields = new int[KEYS.size() + 1];

  private final int[] recentNames = new int[32];
  private final int[] recentFields = new int[recentNames.length];
  private final Map<String, Name> names = new HashMap<>();
  private final DecodedValues<Caller> callers;
  private final DecodedValues<RecordedArguments> signatures;
  private final DecodedValues<List<StackFrame>> stacks;

  EntryDecoder(TypedFields values) {
    this.values = values;
    Arrays.fill(recentFields, KEYS.size());
    callers = memory(Key.PROCESS_GROUP, Key.PG_ID, Key.TIMEOUT_MS, Key.THREAD_ID, Key.THREAD_NAME);
    signatures =
        memory(
            Key.PROFILING_NAME,
            Key.IS_P2P,
            Key.INPUT_SIZES,
            Key.OUTPUT_SIZES,
            Key.INPUT_DTYPES,
            Key.OUTPUT_DTYPES,
            Key.WEFT_REDUCE_OP,
            Key.WEFT_ROOT);
    stacks = memory(Key.FRAMES);
  }

  private <T> DecodedValues<T> memory(Key... keys) {
    int[] chosen = new int[keys.length];
    for (int i = 0; i < keys.length; i++) {
      chosen[i] = keys[i].ordinal();
    }
    return new DecodedValues<>(values, chosen);
  }

  RecordedCall decode(@Nullable Object value) throws BadDumpException {
    ValueNode entry = values.dictionary(value, "the entry");
    Arrays.fill(fields, ValueTable.NULL);
    for (int i = 0; i < entry.size(); i += 2) {
      // Entries repeat the same keys in the same order, which saves most look-ups.
      int place = (i >> 1) & (recentNames.length - 1);
      if (recentNames[place] != entry.value(i)) {
        recentNames[place] = entry.value(i);
        Key key = entry.get(i) instanceof String name ? KEYS.get(name) : null;
        recentFields[place] = key == null ? KEYS.size() : key.ordinal();
      }
      fields[recentFields[place]] = entry.value(i + 1);
    }
    RecordedArguments signature = signatures.get(fields);
    if (signature == null) {
      signature = signatures.put(fields, signature());
    }
    Caller caller = callers.get(fields);
    if (caller == null) {
      caller = callers.put(fields, caller());
    }
    List<StackFrame> frames = stacks.get(fields);
    if (frames == null) {
      frames = stacks.put(fields, frames(field(Key.FRAMES)));
    }
    CallState state = state(signature.backend());
    return new RecordedCall(
        number(Key.RECORD_ID),
        caller,
        number(Key.COLLECTIVE_SEQ_ID),
        number(Key.P2P_SEQ_ID, 0),
        signature,
        state,
        number(Key.TIME_CREATED_NS, 0),
        number(Key.TIME_DISCOVERED_STARTED_NS, 0),
        number(
            state == CallState.FAILED ? Key.WEFT_TIME_FAILED_NS : Key.TIME_DISCOVERED_COMPLETED_NS,
            0),
        field(Key.DURATION_MS) instanceof Number millis
            ? Math.round(millis.doubleValue() * 1e6)
            : -1,
        number(Key.WEFT_SEND_INDEX, 0),
        number(Key.WEFT_RECV_INDEX, 0),
        frames);
  }

  List<StackFrame> frames(@Nullable Object value) throws BadDumpException {
    return values.share(values.list(value, "frames", this::frame));
  }

  private StackFrame frame(@Nullable Object value) throws BadDumpException {
    ValueNode frame = values.dictionary(value, "a frame");
    return values.share(
        new StackFrame(
            textOrEmpty(frame.find("name"), "a frame's name"),
            textOrEmpty(frame.find("filename"), "a frame's filename"),
            integerOr(frame.find("line"), "a frame's line", 0)));
  }

  private Caller caller() throws BadDumpException {
    ValueNode group = values.node(field(Key.PROCESS_GROUP), Key.PROCESS_GROUP.text, false);
    if (group.size() != 2) {
      throw TypedFields.wrong(group, Key.PROCESS_GROUP.text, "a name and a description");
    }
    Object thread = field(Key.THREAD_ID);
    return values.share(
        new Caller(
            text(group.get(0), "the group's name"),
            text(group.get(1), "the group's description"),
            number(Key.PG_ID, -1),
            number(Key.TIMEOUT_MS, 0),
            thread instanceof Long id ? id.toString() : string(Key.THREAD_ID),
            string(Key.THREAD_NAME)));
  }

  private RecordedArguments signature() throws BadDumpException {
    String title = text(field(Key.PROFILING_NAME), Key.PROFILING_NAME.text);
    Name name = names.computeIfAbsent(title, EntryDecoder::parse);
    Object root = field(Key.WEFT_ROOT);
    return values.share(
        new RecordedArguments(
            name.backend(),
            name.operation(),
            flag(field(Key.IS_P2P), Key.IS_P2P.text),
            shapes(Key.INPUT_SIZES),
            shapes(Key.OUTPUT_SIZES),
            types(Key.INPUT_DTYPES),
            types(Key.OUTPUT_DTYPES),
            string(Key.WEFT_REDUCE_OP),
            root == null ? -1 : TypedFields.rank(root, Key.WEFT_ROOT.text),
            name.self(),
            name.destination(),
            name.source(),
            string(Key.WEFT_LABEL)));
  }

  private static Name parse(String title) {
    int colon = title.indexOf(':');
    int space = title.indexOf(' ', colon + 1);
    int self = -1;
    int destination = -1;
    int source = -1;
    for (Matcher peer = PEER.matcher(title); peer.find(); ) {
      self = Integer.parseInt(peer.group(1));
      if (peer.group(2).equals("->")) {
        destination = Integer.parseInt(peer.group(3));
      } else {
        source = Integer.parseInt(peer.group(3));
      }
    }
    String operation = title.substring(colon + 1, space < 0 ? title.length() : space);
    return new Name(title.substring(0, Math.max(0, colon)), operation, self, destination, source);
  }

  private CallState state(String backend) throws BadDumpException {
    String state = text(field(Key.STATE), Key.STATE.text);
    if (state.equals("completed")) {
      return CallState.COMPLETED;
    }
    if (!state.equals("scheduled") && !state.equals("started")) {
      return CallState.UNKNOWN;
    }
    if (flag(field(Key.RETIRED), Key.RETIRED.text)) {
      // Other back ends retire a call that succeeded without marking it as completed.
      boolean knowsOutcome = backend.equals(RecordedArguments.WEFT) || backend.equals("nccl");
      return knowsOutcome ? CallState.FAILED : CallState.RETIRED;
    }
    return state.equals("started") ? CallState.STARTED : CallState.SCHEDULED;
  }

  private List<List<Long>> shapes(Key key) throws BadDumpException {
    return values.list(
        field(key), key.text, shape -> values.list(shape, key.text, n -> integer(n, key.text)));
  }

  private List<String> types(Key key) throws BadDumpException {
    return values.list(field(key), key.text, type -> text(type, key.text));
  }

  private long number(Key key, long fallback) throws BadDumpException {
    return fields[key.ordinal()] == ValueTable.NULL ? fallback : number(key);
  }

  private long number(Key key) throws BadDumpException {
    int value = fields[key.ordinal()];
    if (value >= 0) {
      return value;
    }
    return ValueTable.kind(value) == ValueTable.LONG
        ? values.table.bits(value)
        : integer(field(key), key.text);
  }

  private String string(Key key) throws BadDumpException {
    return textOrEmpty(field(key), key.text);
  }

  private @Nullable Object field(Key key) {
    return values.table.object(fields[key.ordinal()]);
  }
}
