package dev.weft.cli.analysis;

import dev.weft.cli.analysis.Stragglers.Straggler;
import dev.weft.cli.dump.DumpSet;
import dev.weft.cli.dump.UserFrames;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.StackFrame;
import dev.weft.internal.text.Printable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The result of an analysis, for people and for programs. */
public final class TraceReport {
  private static final int MOST_LINES = 10;

  /** A rank's stack. */
  private record Stack(int rank, List<StackFrame> frames) {
    static final Stack NONE = new Stack(-1, List.of());

    Stack {
      frames = UserFrames.of(frames);
    }
  }

  private final JobCalls job;
  private final List<TraceFinding> causes;

  /** The cause whose verdict, call and stacks the report gives first. */
  private final TraceFinding cause;

  private final SortedSet<Integer> culprits = new TreeSet<>();
  private final StallSurvey survey;
  private final List<Straggler> stragglers;
  private final List<String> notes;

  TraceReport(
      JobCalls job,
      List<TraceFinding> found,
      StallSurvey survey,
      List<Straggler> stragglers,
      List<String> notes) {
    this.job = job;
    this.causes =
        found.stream()
            .sorted(Comparator.comparing(TraceFinding::isTie))
            .sorted(Comparator.comparing(each -> each.culprits().isEmpty()))
            .toList();
    this.cause = causes.isEmpty() ? healthy(job.set, survey.hasStalls) : causes.getFirst();
    // The sides of a tie are not mixed with ranks that are surely at fault.
    causes.stream()
        .filter(each -> each.isTie() == cause.isTie())
        .forEach(each -> culprits.addAll(each.culprits()));
    this.survey = survey;
    this.stragglers = stragglers;
    this.notes = notes;
  }

  public DumpSet dumps() {
    return job.set;
  }

  public boolean isHealthy() {
    return causes.isEmpty();
  }

  /** The verdict of the first cause. */
  public Verdict verdict() {
    return cause.verdict();
  }

  /** The culprits of all causes, ascending. */
  public List<Integer> culprits() {
    return List.copyOf(culprits);
  }

  /** Whether the culprits are the sides of a dispute that no majority decides. */
  public boolean isTie() {
    return cause.isTie();
  }

  /** The causes in words. */
  public String summary() {
    return causes.isEmpty()
        ? cause.summary()
        : TracePhrases.some(causes.stream().map(TraceFinding::summary).toList(), " ");
  }

  /** The faults that do not follow from each other, the surest and then the earliest first. */
  public List<Cause> causes() {
    return causes.stream().map(TraceReport::toCause).toList();
  }

  /** The calls in which ranks are held up. There are none in a healthy job. */
  public List<RankWait> waits() {
    return survey.waits;
  }

  public List<GroupProgress> groups() {
    return survey.groups;
  }

  /** A sentence for each wait that only follows from a cause. */
  public List<String> consequences() {
    return survey.consequences;
  }

  public List<String> notes() {
    return notes;
  }

  /** The costliest first. */
  public List<Straggler> stragglers() {
    return stragglers;
  }

  /** Where a rank was, or else where it made the call that it waits in; empty if unknown. */
  public List<StackFrame> stackOf(int rank) {
    RankLog log = job.logs.get(rank);
    if (log == null) {
      return List.of();
    }
    if (log.dump.origin() != null) {
      return log.dump.origin().stack();
    }
    return log.unfinished.stream()
        .min(Comparator.comparing(part -> !log.isHead(part.call())))
        .map(RankCall::stack)
        .orElse(List.of());
  }

  /** The report as plain values for JSON. */
  public Map<String, @Nullable Object> toJson() {
    RecordedCall call = usualCall(cause);
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("verdict", cause.verdict().label());
    json.put("culprits", culprits());
    json.put("group", call == null ? null : call.group());
    json.put("collective_seq_id", call == null || cause.isP2p() ? null : cause.sequence());
    json.put("p2p_seq_id", cause.isP2p() ? cause.sequence() : null);
    json.put("tie", cause.isTie());
    json.put("summary", summary());
    json.put("operation", call == null ? null : call.signature().operation());
    json.put("stack", plain(callStack()));
    json.put("culprit_stack", plain(culpritStack()));
    json.put("culprit_hosts", culpritHosts());
    json.put("job", job.set.job());
    json.put("world_size", job.set.worldSize());
    json.put("ranks_without_dump", job.withoutDump);
    json.put("stragglers", stragglers.stream().map(TraceReport::plain).toList());
    json.put("causes", causes().stream().map(TraceReport::plain).toList());
    json.put("waits", waits().stream().map(TraceReport::plain).toList());
    json.put("other_findings", consequences());
    json.put("notes", notes);
    return json;
  }

  /** The report as lines that are safe to print on a terminal. */
  public List<String> toLines() {
    List<String> lines = new ArrayList<>();
    lines.add("Verdict:  " + cause.verdict().label());
    if (!culprits.isEmpty()) {
      List<String> hosts = culpritHosts().values().stream().distinct().toList();
      lines.add(
          "Culprits: "
              + TracePhrases.ranks(culprits())
              + (hosts.isEmpty() ? "" : " on " + TracePhrases.some(hosts, ", "))
              + (cause.isTie() ? " (a tie: no majority tells which of them is at fault)" : ""));
    }
    RecordedCall call = usualCall(cause);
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
    if (causes.size() > 1) {
      addSection(lines, "Independent causes:", causes.stream().map(TraceReport::describe).toList());
    } else {
      lines.add("");
      lines.add(cause.summary());
    }
    addStack(lines, "Where rank %s made the call:", callStack());
    if (!culpritStack().equals(callStack())) {
      addStack(lines, "Where rank %s was:", culpritStack());
    }
    addSection(lines, "Habitually late:", stragglers.stream().map(TraceReport::describe).toList());
    addSection(lines, "Consequences:", consequences());
    addSection(lines, "Notes:", notes);
    return lines.stream().map(Printable::of).toList();
  }

  private static TraceFinding healthy(DumpSet set, boolean hasStalls) {
    long calls = set.dumps().stream().mapToLong(dump -> dump.calls().size()).sum();
    String summary = "No fault in %s recorded calls of %s ranks.".formatted(calls, set.worldSize());
    if (hasStalls) {
      summary += " Some had not ended, but nothing shows that they hang, so nobody is named.";
    }
    return new TraceFinding(
        Verdict.HEALTHY, Evidence.NONE, List.of(), false, 0, List.of(), summary);
  }

  private static Cause toCause(TraceFinding finding) {
    RecordedCall call = usualCall(finding);
    return new Cause(
        finding.verdict(),
        finding.evidence(),
        finding.culprits(),
        finding.isTie(),
        call == null ? null : CallName.of(call, finding.sequence()),
        finding.summary());
  }

  /** The call as an innocent rank made it. The two ends of a message have different numbers. */
  private static @Nullable RecordedCall usualCall(TraceFinding finding) {
    Set<Integer> atFault = Set.copyOf(finding.culprits());
    return finding.parts().stream()
        .filter(part -> !finding.isP2p() || part.call().sequence() == finding.sequence())
        .min(Comparator.comparing(part -> atFault.contains(part.rank())))
        .map(RankCall::call)
        .orElse(null);
  }

  private boolean isCulprit(RankCall part) {
    return culprits.contains(part.rank());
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
    DumpOrigin any = job.set.dumps().isEmpty() ? null : job.set.dumps().getFirst().origin();
    for (int rank : culprits) {
      RankLog log = job.logs.get(rank);
      DumpOrigin own = log == null ? null : log.dump.origin();
      String host = own != null ? own.host() : any != null ? any.members().hostOf(rank) : "";
      if (own != null || !host.isEmpty()) {
        hosts.put(rank, host);
      }
    }
    return hosts;
  }

  private Stream<Dump> culpritDumps() {
    return job.set.dumps().stream().filter(dump -> culprits.contains(dump.rank()));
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

  private static String describe(TraceFinding finding) {
    return finding.verdict().label() + ": " + finding.summary();
  }

  private static Map<String, @Nullable Object> plain(Cause cause) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    // Scripts search the output for "verdict" and "culprits", so those keys stand once.
    json.put("kind", cause.verdict().label());
    json.put("evidence", cause.evidence().label());
    json.put("ranks", cause.culprits());
    json.put("tie", cause.isTie());
    putCall(json, cause.call());
    json.put("summary", cause.summary());
    return json;
  }

  private static Map<String, @Nullable Object> plain(RankWait wait) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("ranks", wait.ranks());
    putCall(json, wait.call());
    json.put("awaited", wait.awaited());
    return json;
  }

  private static void putCall(Map<String, @Nullable Object> json, @Nullable CallName call) {
    json.put("group", call == null ? null : call.group());
    json.put("call", call == null ? null : call.operation());
    json.put("collective_seq_id", call == null || call.isP2p() ? null : call.sequence());
    json.put("p2p_seq_id", call != null && call.isP2p() ? call.sequence() : null);
  }

  /** A straggler in a sentence. */
  public static String describe(Straggler late) {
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
