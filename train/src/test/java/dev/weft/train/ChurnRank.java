package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Config;
import dev.weft.Group;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** A rank of a {@link ChurnRun}, as a process. It takes orders on stdin, and reports on stdout. */
final class ChurnRank {
  static final int KILLED = 137;
  static final int LEAST_SIZE = 3;

  private static final long PAUSE_NANOS = 10_000_000;

  private final AtomicInteger callsToLive = new AtomicInteger(Integer.MIN_VALUE);
  private volatile Elastic current;
  private long parent;

  private ChurnRank() {}

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      rehearse(Path.of(args[0]));
      return;
    }
    Config.Builder settings = Config.builder().environment(Map.of());
    try (Elastic alone = Elastic.joinWith(() -> new GroupFaults().join(settings.build()))) {
      Ledger ledger = new Ledger(alone, 1, 1);
      alone.run(1, ledger::step);
    }
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = orders.readLine(); !line.isEmpty(); line = orders.readLine()) {
      settings.set(line.split("=", 2)[0], line.split("=", 2)[1]);
    }
    ChurnRank rank = new ChurnRank();
    Thread.ofPlatform().daemon().start(() -> rank.obey(orders));
    GroupFaults faults = new GroupFaults();
    faults.beforeCall(true, "grow"::equals, () -> say("growing"));
    faults.afterCall(true, _ -> rank.isTimeToDie(), () -> Runtime.getRuntime().halt(KILLED));
    Config config = settings.build();
    Supplier<Group> joiner =
        () -> {
          say("joining");
          return faults.join(config);
        };
    try (Elastic job = Elastic.joinWith(joiner)) {
      rank.current = job;
      rank.train(job.minSize(LEAST_SIZE), Long.MAX_VALUE, () -> {});
    }
  }

  /** Loads the classes for a cache, from which the ranks then start sooner. */
  private static void rehearse(Path folder) throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      ranks.joiner = new GroupFaults()::join;
      ElasticThreads.Program<Object> program =
          (job, slot) -> {
            Runnable fault = slot == 1 ? () -> ElasticThreads.crash(job) : () -> {};
            new ChurnRank().train(job.minSize(2), 3, fault);
            return null;
          };
      List<Future<Object>> first = ranks.startAll(program);
      ElasticThreads.failure(first.getLast());
      ranks.variables.put("WEFT_HOST_ID", "another");
      ElasticThreads.result(ranks.start(2, program));
    }
  }

  private void train(Elastic job, long steps, Runnable fault) {
    Ledger ledger = new Ledger(job, 2000, 2001);
    Supplier<Group> subgroup = job.perGroup(group -> group.split(0, 0));
    job.commitEvery(2).shardCopies(2).onChange(_ -> parent = ledger.history());
    job.onCommit(
        done -> {
          ledger.check(done);
          say("commit", done, parent, ledger.history(), job.group().size());
          parent = ledger.history();
        });
    job.run(
        steps,
        (_, step) -> {
          ledger.step(subgroup.get(), step, () -> LockSupport.parkNanos(PAUSE_NANOS));
          fault.run();
        });
    ledger.check(job.step());
    say("end", job.step(), ledger.history());
  }

  private boolean isTimeToDie() {
    return callsToLive.get() > 0 && callsToLive.decrementAndGet() == 0;
  }

  private void obey(BufferedReader orders) {
    orders
        .lines()
        .forEach(
            order -> {
              switch (order) {
                case "stop" -> current.stop();
                case "count" -> count();
                default -> callsToLive.set(Integer.parseInt(order));
              }
            });
    // The run is gone, and no rank may outlive it.
    Runtime.getRuntime().halt(KILLED);
  }

  private static void count() {
    try {
      say(
          "holds",
          Thread.getAllStackTraces().size(),
          Files.readAllLines(Path.of("/proc/self/maps")).stream()
              .filter(line -> line.contains("memfd:weft"))
              .count(),
          new File("/proc/self/fd").list().length);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void say(String what, long... numbers) {
    StringBuilder line = new StringBuilder(what);
    for (long number : numbers) {
      line.append(' ').append(number);
    }
    System.out.println(line);
  }
}
