package dev.weft.cli.analysis;

import dev.weft.cli.analysis.Stragglers.Straggler;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.StackFrame;
import dev.weft.internal.text.Printable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The result of an analysis, for people and for programs. */
public final class TraceReport {
  private static final int MOST_LINES = 10;

  /** A rank's stack. */
  private record Stack(int rank, List<StackFrame> frames) {
    static final Stack NONE = new Stack(-1, List.of());
  }

  private final DumpSet set;
  private final TraceFinding cause;
  private final List<String> otherFindings;
  private final List<Integer> withoutDump;
  private final List<Straggler> stragglers;
  private final List<String> notes;

  TraceReport(
      DumpSet set,
      TraceFinding cause,
      List<String> otherFindings,
      List<Integer> withoutDump,
      List<Straggler> stragglers,
      List<String> notes) {
    this.set = set;
    this.cause = cause;
    this.otherFindings = otherFindings;
    this.withoutDump = withoutDump;
    this.stragglers = stragglers;
    this.notes = notes;
  }

  public boolean isHealthy() {
    return cause.verdict() == Verdict.HEALTHY;
  }

  /** The report as plain values for JSON. */
  public Map<String, @Nullable Object> toJson() {
    RecordedCall call = usualCall();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("verdict", cause.verdict().label());
    json.put("culprits", cause.culprits());
    json.put("group", call == null ? null : call.group());
    json.put("collective_seq_id", call == null || cause.isP2p() ? null : cause.sequence());
    json.put("p2p_seq_id", cause.isP2p() ? cause.sequence() : null);
    json.put("tie", cause.isTie());
    json.put("summary", cause.summary());
    json.put("operation", call == null ? null : call.signature().operation());
    json.put("stack", plain(callStack()));
    json.put("culprit_stack", plain(culpritStack()));
    json.put("culprit_hosts", culpritHosts());
    json.put("job", set.job());
    json.put("world_size", set.worldSize());
    json.put("ranks_without_dump", withoutDump);
    json.put("stragglers", stragglers.stream().map(TraceReport::plain).toList());
    json.put("other_findings", otherFindings);
    json.put("notes", notes);
    return json;
  }

  /** The report as lines that are safe to print on a terminal. */
  public List<String> toLines() {
    List<String> lines = new ArrayList<>();
    lines.add("Verdict:  " + cause.verdict().label());
    if (!cause.culprits().isEmpty()) {
      List<String> hosts = culpritHosts().values().stream().distinct().toList();
      lines.add(
          "Culprits: "
              + TracePhrases.ranks(cause.culprits())
              + (hosts.isEmpty() ? "" : " on " + TracePhrases.some(hosts, ", "))
              + (cause.isTie() ? " (a tie: no majority tells which of them is at fault)" : ""));
    }
    RecordedCall call = usualCall();
    if (call != null) {
      String kind = cause.isP2p() ? "send or receive" : "collective";
      lines.add(
          "Call:     "
              + kind
              + " #"
              + cause.sequence()
              + " of "
              + TracePhrases.group(call.caller()));
    }
    lines.add("");
    lines.add(cause.summary());
    addStack(lines, "Where rank %s made the call:", callStack());
    if (!culpritStack().equals(callStack())) {
      addStack(lines, "Where rank %s was:", culpritStack());
    }
    addSection(lines, "Habitually late:", stragglers.stream().map(TraceReport::describe).toList());
    addSection(lines, "Also seen, probably as a consequence:", otherFindings);
    addSection(lines, "Notes:", notes);
    return lines.stream().map(Printable::of).toList();
  }

  private @Nullable RecordedCall usualCall() {
    return cause.parts().stream()
        .min(Comparator.comparing(this::isCulprit))
        .map(RankCall::call)
        .orElse(null);
  }

  private boolean isCulprit(RankCall part) {
    return cause.culprits().contains(part.rank());
  }

  /** The stack of the call, a culprit's if one made it. */
  private Stack callStack() {
    return firstKnown(
        cause.parts().stream()
            .sorted(Comparator.comparing(this::isCulprit).reversed())
            .map(part -> new Stack(part.rank(), part.stack())));
  }

  /** Where a culprit was when it wrote its dump. */
  private Stack culpritStack() {
    return firstKnown(
        culpritDumps()
            .map(
                dump ->
                    dump.origin() == null
                        ? Stack.NONE
                        : new Stack(dump.rank(), dump.origin().stack())));
  }

  private Map<Integer, String> culpritHosts() {
    Map<Integer, String> hosts = new LinkedHashMap<>();
    for (Dump dump : culpritDumps().toList()) {
      if (dump.origin() != null) {
        hosts.put(dump.rank(), dump.origin().host());
      }
    }
    return hosts;
  }

  private Stream<Dump> culpritDumps() {
    return set.dumps().stream().filter(dump -> cause.culprits().contains(dump.rank()));
  }

  private static Stack firstKnown(Stream<Stack> stacks) {
    return stacks.filter(stack -> !stack.frames().isEmpty()).findFirst().orElse(Stack.NONE);
  }

  private static void addStack(List<String> lines, String title, Stack stack) {
    if (!stack.frames().isEmpty()) {
      lines.add("");
      lines.add(title.replace("%s", Integer.toString(stack.rank())));
      for (StackFrame frame : stack.frames()) {
        lines.add("  at " + frame.name() + " (" + frame.file() + ":" + frame.line() + ")");
      }
    }
  }

  private static void addSection(List<String> lines, String title, List<String> items) {
    if (!items.isEmpty()) {
      lines.add("");
      lines.add(title);
      items.stream().limit(MOST_LINES).forEach(item -> lines.add("  " + item));
      if (items.size() > MOST_LINES) {
        lines.add("  and " + (items.size() - MOST_LINES) + " more, which --json lists");
      }
    }
  }

  private static String describe(Straggler late) {
    return "Rank %s was late for %s of %s calls of group %s, which cost the others %s."
        .formatted(
            late.rank(),
            late.lateCalls(),
            late.calls(),
            late.group(),
            TracePhrases.time(late.costNanos()));
  }

  private static Map<String, Object> plain(Straggler late) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("rank", late.rank());
    json.put("group", late.group());
    json.put("late_calls", late.lateCalls());
    json.put("calls", late.calls());
    json.put("cost_ms", Math.round(late.costNanos() / 1e3) / 1e3);
    return json;
  }

  private static List<Map<String, Object>> plain(Stack stack) {
    return stack.frames().stream().map(StackFrame::toPlain).toList();
  }
}
