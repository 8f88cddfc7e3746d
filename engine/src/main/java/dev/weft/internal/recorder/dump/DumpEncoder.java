package dev.weft.internal.recorder.dump;

import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lays a dump out in PyTorch's schema, as plain values. Weft's own keys begin with "weft". */
public final class DumpEncoder {
  /** Raised only by a change that older readers would misread; new keys need none. */
  public static final int FORMAT_VERSION = 1;

  private static final String TORCH_VERSION = "2.10";

  private final boolean json;
  private final IdentityHashMap<List<StackFrame>, Object> stacks = new IdentityHashMap<>();

  private DumpEncoder(boolean json) {
    this.json = json;
  }

  public static Map<String, Object> forPickle(Dump dump) {
    return new DumpEncoder(false).encode(dump);
  }

  static Map<String, Object> forJson(Dump dump) {
    return new DumpEncoder(true).encode(dump);
  }

  private Map<String, Object> encode(Dump dump) {
    Map<String, Object> config = new LinkedHashMap<>();
    Map<String, Object> status = new LinkedHashMap<>();
    for (GroupState group : dump.groups()) {
      Map<String, Object> members = new LinkedHashMap<>();
      members.put("name", group.name());
      members.put("desc", group.description());
      members.put("ranks", group.ranks().toString());
      config.put(group.name(), members);
      status.put(Long.toString(group.id()), status(group));
    }
    Map<String, Object> top = new LinkedHashMap<>();
    top.put("version", TORCH_VERSION);
    if (dump.origin() != null) {
      top.put("weft", origin(dump, dump.origin()));
    }
    top.put("comm_lib_version", "");
    top.put("pg_config", config);
    top.put("pg_status", status);
    // Made one at a time, so that a dump needs little memory.
    Iterable<?> entries = () -> dump.calls().stream().<Object>map(this::entry).iterator();
    top.put("entries", entries);
    return top;
  }

  private Map<String, Object> status(GroupState group) {
    Map<String, Object> status = new LinkedHashMap<>();
    status.put("last_enqueued_collective", statusValue(group.lastEnqueued()));
    status.put("last_started_collective", statusValue(group.lastStarted()));
    status.put("last_completed_collective", statusValue(group.lastCompleted()));
    return status;
  }

  private Object statusValue(long sequence) {
    long value = sequence == 0 ? -1 : sequence;
    return json ? Long.toString(value) : (Object) value;
  }

  private Map<String, Object> origin(Dump dump, DumpOrigin origin) {
    Map<String, Object> groups = new LinkedHashMap<>();
    for (GroupState group : dump.groups()) {
      Map<String, Object> facts = new LinkedHashMap<>();
      facts.put("pg_id", group.id());
      facts.put("sent", group.sent());
      facts.put("received", group.received());
      groups.put(group.name(), facts);
    }
    Map<String, Object> weft = new LinkedHashMap<>();
    weft.put("format_version", FORMAT_VERSION);
    weft.put("job", origin.job());
    weft.put("rank", dump.rank());
    weft.put("world_size", origin.worldSize());
    weft.put("host", origin.host());
    weft.put("pid", origin.pid());
    weft.put("time_dumped_ns", origin.dumpedAt());
    weft.put("trigger", origin.trigger().name().toLowerCase(Locale.ROOT));
    weft.put("request", origin.requestToken());
    weft.put("active_only", origin.activeOnly());
    weft.put("failure", origin.failure());
    weft.put("time_failed_ns", origin.failedAt());
    weft.put("failure_kind", origin.verdict().kind());
    weft.put("failed_group", origin.verdict().group());
    weft.put("culprits", origin.verdict().culprits());
    weft.put("hosts", origin.members().hosts());
    weft.put("left", origin.members().left());
    weft.put("frames", frames(origin.stack()));
    weft.put("groups", groups);
    return weft;
  }

  private Map<String, @Nullable Object> entry(RecordedCall call) {
    Caller caller = call.caller();
    RecordedArguments signature = call.signature();
    boolean completed = call.state() == CallState.COMPLETED;
    Map<String, @Nullable Object> entry = new LinkedHashMap<>();
    entry.put("record_id", call.recordId());
    entry.put("pg_id", caller.groupId());
    entry.put(
        "process_group",
        json
            ? List.of(caller.group(), caller.groupDescription())
            : new PickleWriter.Pair(caller.group(), caller.groupDescription()));
    entry.put("collective_seq_id", call.collectiveSequence());
    entry.put("p2p_seq_id", call.p2pSequence());
    entry.put("op_id", call.collectiveSequence() + call.p2pSequence());
    entry.put("is_p2p", signature.isP2p());
    entry.put("profiling_name", signature.backend() + ":" + signature.title());
    entry.put("input_sizes", signature.inputSizes());
    entry.put("input_dtypes", signature.inputTypes());
    entry.put("output_sizes", signature.outputSizes());
    entry.put("output_dtypes", signature.outputTypes());
    entry.put("state", completed ? "completed" : hasStarted(call) ? "started" : "scheduled");
    entry.put("retired", !call.state().isActive());
    entry.put("time_created_ns", call.createdAt());
    entry.put("time_discovered_started_ns", time(call.startedAt()));
    entry.put("time_discovered_completed_ns", time(completed ? call.endedAt() : 0));
    if (call.durationNanos() >= 0) {
      entry.put("duration_ms", call.durationNanos() / 1e6);
    }
    entry.put("timeout_ms", caller.timeoutMillis());
    entry.put("thread_id", caller.threadId());
    entry.put("thread_name", caller.threadName());
    if (!call.frames().isEmpty()) {
      entry.put("frames", frames(call.frames()));
    }
    addWeftKeys(entry, call);
    return entry;
  }

  private static boolean hasStarted(RecordedCall call) {
    return call.state() == CallState.STARTED || call.startedAt() != 0;
  }

  private static void addWeftKeys(Map<String, @Nullable Object> entry, RecordedCall call) {
    if (!call.signature().reduceOp().isEmpty()) {
      entry.put("weft_reduce_op", call.signature().reduceOp());
    }
    if (!call.signature().label().isEmpty()) {
      entry.put("weft_label", call.signature().label());
    }
    if (call.signature().root() >= 0) {
      entry.put("weft_root", call.signature().root());
    }
    if (call.sendIndex() > 0) {
      entry.put("weft_send_index", call.sendIndex());
    }
    if (call.receiveIndex() > 0) {
      entry.put("weft_recv_index", call.receiveIndex());
    }
    if (call.state() == CallState.FAILED) {
      entry.put("weft_time_failed_ns", call.endedAt());
    }
  }

  private @Nullable Long time(long nanos) {
    return nanos == 0 && !json ? null : nanos;
  }

  private Object frames(List<StackFrame> stack) {
    return stacks.computeIfAbsent(
        stack,
        frames -> {
          List<Map<String, Object>> plain = frames.stream().map(StackFrame::toPlain).toList();
          return json ? plain : new PickleWriter.Shared(plain);
        });
  }
}
