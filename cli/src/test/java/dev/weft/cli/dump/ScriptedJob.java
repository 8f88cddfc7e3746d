package dev.weft.cli.dump;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.cli.analysis.Analyzer;
import dev.weft.internal.call.Operation;
import dev.weft.internal.config.Settings;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.recorder.dump.DumpRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Real recorders, fed with made-up calls on a made-up clock that starts an hour ago. */
public final class ScriptedJob implements AutoCloseable {
  public static final Duration TIMEOUT = Duration.ofSeconds(60);

  public final Team world;
  private final Path folder;
  private final List<Recorder> recorders = new ArrayList<>();
  private long now = System.nanoTime() - Duration.ofHours(1).toNanos();

  /** A recorded call that has not ended. */
  public final class Pending {
    private final GroupLog log;
    private final long id;

    Pending(GroupLog log, long id) {
      this.log = log;
      this.id = id;
    }

    public void complete() {
      log.completed(id, tick());
    }

    public void fail() {
      log.failed(id, tick());
    }
  }

  /** A group; all ranks are given as world ranks, except for peers and roots. */
  public final class Team {
    private final int[] ranks;
    private final Map<Integer, GroupLog> logs = new HashMap<>();
    private final Map<List<Object>, Long> sequences = new HashMap<>();

    Team(String name, int[] ranks) {
      this.ranks = ranks;
      for (int rank : ranks) {
        logs.put(rank, recorders.get(rank).register(name, "", ranks, TIMEOUT));
      }
    }

    public Pending call(
        int rank, Operation op, DType type, ReduceOp reduce, int to, int from, long in, long out) {
      long sequence = sequences.merge(List.of(rank, op.isPointToPoint()), 1L, Long::sum);
      GroupLog log = logs.get(rank);
      return new Pending(
          log, log.issue(op, sequence, type, reduce, to, from, in, out, tick(), true));
    }

    public Pending allReduce(int rank, DType type, ReduceOp op, long bytes) {
      return call(rank, Operation.ALL_REDUCE, type, op, -1, -1, bytes, bytes);
    }

    public Pending bytes(int rank, Operation op, int root, long in, long out) {
      return call(rank, op, null, null, root, -1, in, out);
    }

    public Pending send(int rank, int peer, long bytes) {
      return bytes(rank, Operation.SEND, peer, bytes, 0);
    }

    public Pending recv(int rank, int peer, long bytes) {
      return call(rank, Operation.RECV, null, null, -1, peer, 0, bytes);
    }

    /** These ranks enter the usual all-reduce. */
    public List<Pending> enter(int... some) {
      return IntStream.of(some).mapToObj(r -> allReduce(r, DType.F32, ReduceOp.SUM, 64)).toList();
    }

    /** All members make the usual all-reduce, this many times. */
    public void steps(int count) {
      for (int i = 0; i < count; i++) {
        enter(ranks).forEach(Pending::complete);
      }
    }
  }

  public ScriptedJob(Path folder, int size) {
    this(folder, size, 2_000, 1, rank -> "host");
  }

  public ScriptedJob(Path folder, int size, int entries, long jobId, IntFunction<String> hosts) {
    this.folder = folder;
    Settings settings =
        new Settings(
            Map.of("WEFT_TRACE_DIR", folder.toString(), "WEFT_TRACE_ENTRIES", "" + entries));
    for (int rank = 0; rank < size; rank++) {
      recorders.add(Recorder.start(settings.recorder(), rank, size, hosts.apply(rank), jobId));
    }
    world = new Team("0", IntStream.range(0, size).toArray());
  }

  public Team group(String name, int... ranks) {
    return new Team(name, ranks);
  }

  public Recorder recorder(int rank) {
    return recorders.get(rank);
  }

  /** Moves the clock, also backwards. */
  public void pass(Duration time) {
    now += time.toNanos();
  }

  /** Has one rank answer a request from outside. */
  public void answerRequest(int rank) {
    recorders.get(rank).dumpOnRequest(new DumpRequest("", false));
  }

  public ScriptedJob dumpAllBut(int... silent) {
    for (int rank = 0; rank < recorders.size(); rank++) {
      int own = rank;
      if (IntStream.of(silent).noneMatch(other -> other == own)) {
        recorders.get(rank).dump(folder, false);
      }
    }
    return this;
  }

  public Map<String, Object> report() {
    return analyze(folder);
  }

  public static Map<String, Object> analyze(Path folder) {
    return Analyzer.analyze(DumpSet.read(folder, null)).toJson();
  }

  /** The four fixed keys of a report, as in "missing [2] 0 #9". */
  public static String gist(Map<?, ?> report) {
    return "%s %s %s #%s"
        .formatted(
            report.get("verdict"),
            report.get("culprits"),
            report.get("group"),
            report.get("collective_seq_id"));
  }

  /** Dumps every rank and gives the gist of the report. */
  public String verdict() {
    return gist(dumpAllBut().report());
  }

  @Override
  public void close() {
    recorders.forEach(Recorder::close);
  }

  private long tick() {
    now += 10_000;
    return now;
  }
}
