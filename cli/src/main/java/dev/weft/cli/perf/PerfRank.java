package dev.weft.cli.perf;

import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.cli.console.Errors;
import dev.weft.cli.console.LastResort;
import dev.weft.cli.console.StandardStreams;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One rank's part in a bandwidth test. */
public final class PerfRank {
  private final PerfPlan plan;
  private final Group group;
  private final BufferKind.Pool pool;
  private final MemorySegment send;
  private final MemorySegment receive;
  private final CallTimer timer;
  private int seed;

  /** One row to measure. The operator is null and the root -1 where they do not apply. */
  private record Case(DType type, @Nullable ReduceOp op, int root, long bytes) {}

  private PerfRank(PerfPlan plan, Group group, BufferKind.Pool pool) {
    this.plan = plan;
    this.group = group;
    this.pool = pool;
    timer = new CallTimer(group, plan.timing());
    try {
      send = pool.allocate(plan.bufferBytes());
      receive = pool.allocate(plan.bufferBytes());
    } catch (OutOfMemoryError e) {
      throw new IllegalArgumentException(
          "no memory for two buffers of "
              + plan.bufferBytes()
              + " bytes; lower -e, or raise the JVM's limit (-Xmx): "
              + e,
          e);
    }
  }

  /** The entry point of the ranks that {@code weft perf -np} starts. */
  public static void main(String[] args) {
    LastResort.install();
    PrintWriter out = StandardStreams.out();
    PrintWriter err = StandardStreams.err();
    int status;
    try {
      status = join(PerfPlan.decode(args[0]), out, err);
    } catch (Exception | Error e) {
      status = Errors.report(e, "weft perf: rank " + System.getenv("WEFT_RANK"), err);
    }
    System.exit(status);
  }

  /** Joins the job that the environment describes, runs the plan, and returns the exit status. */
  static int join(PerfPlan plan, PrintWriter out, PrintWriter err) throws IOException {
    Config.Builder config = Config.builder();
    if (plan.timeoutSeconds() > 0) {
      config.timeout(Duration.ofSeconds(plan.timeoutSeconds()));
    }
    try (Group world = Weft.init(config.build())) {
      return run(plan, world, out, err);
    }
  }

  static int run(PerfPlan plan, Group group, PrintWriter out, PrintWriter err) throws IOException {
    plan.checkRoot(group.size());
    PerfReport report = group.rank() == 0 ? new PerfReport(plan, group, out, err) : null;
    boolean failed = false;
    try (BufferKind.Pool pool = plan.memory().open(group, plan)) {
      PerfRank rank = new PerfRank(plan, group, pool);
      List<Case> cases = rank.cases();
      if (report != null) {
        report.start();
      }
      for (long cycle = 0; plan.cycles() == 0 || cycle < plan.cycles(); cycle++) {
        for (int i = 0; i < cases.size(); i++) {
          Case next = cases.get(i);
          if (report != null) {
            report.progress("row " + (i + 1) + " of " + cases.size() + ": " + next.bytes() + " B");
          }
          Row row = rank.measure(next, i == 0 || cases.get(i - 1).type() != next.type());
          failed |= row.halves().anyMatch(Row.Figures::failed);
          if (report != null) {
            pool.lastPath().ifPresent(report::notePath);
            report.add(row);
          }
        }
      }
    }
    if (report != null) {
      report.finish();
    }
    group.barrier(); // A launcher may end rank 0 as soon as another rank reports failure.
    return failed ? 1 : 0;
  }

  private List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (DType type : plan.types()) {
      if (!plan.collective().reduces()) {
        addCases(cases, type, null);
        continue;
      }
      plan.ops().stream().filter(type::supports).forEach(op -> addCases(cases, type, op));
    }
    return cases;
  }

  private void addCases(List<Case> cases, DType type, @Nullable ReduceOp op) {
    boolean rooted = plan.collective().hasRoot();
    for (int root = rooted ? 0 : -1; root < (rooted ? group.size() : 0); root++) {
      if (!rooted || root == plan.root() || plan.root() == PerfPlan.EVERY_ROOT) {
        for (long bytes : plan.sizes().all()) {
          cases.add(new Case(type, op, root, bytes));
        }
      }
    }
  }

  private Row measure(Case test, boolean newType) {
    Collective collective = plan.collective();
    int width = test.type().byteSize();
    long count = collective.count(test.bytes(), width, group.size());
    BufferPlan buffers = new BufferPlan(collective, count, test.root(), group.rank(), group.size());
    MemorySegment in = send.asSlice((long) plan.unalign() * width);
    MemorySegment out = receive.asSlice((long) plan.unalign() * width);
    if (newType) {
      // Timed calls move through the buffers, and another type's bytes could be slow subnormals.
      ResultChecker filler = nextChecker(test);
      filler.fillInput(in, group.rank());
      filler.fillInput(out, group.rank());
    }
    Row.Figures apart = measure(test, buffers, in, out);
    Row.Figures inPlace = collective.hasInPlaceForm() ? measure(test, buffers, out, out) : null;
    return new Row(
        buffers.total * width, count, test.type(), test.op(), test.root(), apart, inPlace);
  }

  private Row.Figures measure(Case test, BufferPlan buffers, MemorySegment in, MemorySegment out) {
    ReduceOp op = Objects.requireNonNullElse(test.op(), ReduceOp.SUM);
    PreparedCall prepared = new PreparedCall(group, buffers, test.type(), op, in, out);
    CallTimer.Measurement measured = timer.time(prepared);
    double algbw =
        (double) buffers.total * test.type().byteSize() / measured.secondsPerCall() / 1e9;
    double busbw = algbw * plan.collective().busFactor(group.size());
    Long wrong = plan.checks() == 0 ? null : check(test, buffers, prepared);
    return new Row.Figures(
        measured.iterations(), measured.secondsPerCall() * 1e6, algbw, busbw, wrong);
  }

  /** Comes after the timing, so that it is the compiled code which is checked. */
  private long check(Case test, BufferPlan buffers, PreparedCall prepared) {
    List<BufferPlan.Span> expected = buffers.expected();
    long wrong = 0;
    for (int i = 0; i < plan.checks(); i++) {
      ResultChecker checker = nextChecker(test);
      MemorySegment result = prepared.nextOutput();
      checker.corrupt(result, expected);
      checker.fillInput(prepared.nextInput(), group.rank());
      prepared.call();
      wrong += checker.countWrong(result, expected);
    }
    return group.allReduce(wrong, ReduceOp.SUM);
  }

  /** Fresh values each time, so that data left from an earlier call never passes. */
  private ResultChecker nextChecker(Case test) {
    ExpectedValues values = new ExpectedValues(test.type(), test.op(), group.size(), seed++);
    return new ResultChecker(pool, values, test.type().byteSize());
  }
}
