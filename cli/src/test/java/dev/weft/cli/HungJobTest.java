package dev.weft.cli;

import static dev.weft.cli.Cluster.ALPHA;
import static dev.weft.cli.Cluster.BETA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.json.Json;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a user can find out about a job that hangs, on hosts that share no folder for dumps. */
@Tag("system")
class HungJobTest {
  private static final String PROGRAM =
      " -cp '"
          + Path.of("target/test-classes").toAbsolutePath()
          + "' "
          + HangingRank.class.getName();
  private static final String STATUS = "weft status --interval 0.2 ";

  private static final String LOADING = ", at " + HangingRank.class.getName() + ".loadData";
  private static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(2);

  @TempDir private Path folder;

  @Test
  void statusNamesTheRankAtFaultOnTwoHostsAndRefusesAWrongSecret() throws IOException {
    Cluster.assumeInstalled("nft");
    String start =
        "WEFT_TOKEN=right WEFT_COORDINATOR=alpha:29400 WEFT_TRACE_DIR=/run/traces WEFT_LIVENESS=10m"
            + " weft run --max-failures 3 --nnodes 2 -np 2 --node-rank ";
    try (Cluster cluster = new Cluster(folder);
        ChildProcess first = cluster.start(ALPHA, start + 0 + PROGRAM);
        ChildProcess _ = cluster.start(BETA, start + 1 + PROGRAM)) {
      // A slow rank also waits in the first barrier, which rank 3 has left.
      String hung =
          until(
              cluster,
              ALPHA,
              STATUS + "--json",
              json ->
                  json.contains("Waiting: ranks 0-2,")
                      && json.contains(LOADING)
                      && !json.contains("barrier() #1"));
      assertThat(jobIn(hung)).containsEntry("late", List.of(3L)).containsEntry("ok", true);
      assertThat(rank(hung, 0))
          .containsEntry("host", "alpha")
          .containsEntry("waits_for", List.of(3L));
      assertThat(rank(hung, 3)).containsEntry("host", "beta").containsEntry("state", "late");

      ChildProcess.Outcome wrong =
          cluster.run(BETA, "WEFT_TOKEN=wrong weft status --wait 60 alpha:29400");
      assertThat(wrong.status()).isEqualTo(2);
      assertThat(wrong.output()).isEmpty();
      assertThat(wrong.errors()).contains("refused the secret");

      // Rank 3 can now be asked only through rank 2.
      String port = ((String) rank(hung, 3).get("address")).split(":", -1)[1];
      cluster.require(
          BETA,
          "nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; };"
              + (" add rule ip wall in iif cable tcp flags == syn tcp dport " + port + " reject'"));
      String fetch = "WEFT_TOKEN=right " + STATUS + "--wait 60 --dump /run/fetched alpha:29400";
      String count = " && ls /run/fetched | wc -l";
      assertThat(until(cluster, ALPHA, fetch + count, "Late: rank 3 on beta" + LOADING))
          .endsWith("\n8\n");
      cluster.require(BETA, "nft delete table ip wall; kill -STOP " + rank(hung, 2).get("pid"));

      String stopped =
          until(
              cluster,
              ALPHA,
              STATUS + "--json --wait 1",
              "Waiting: ranks 0, 1,",
              "paused: rank 2 on");
      assertThat(rank(stopped, 2)).containsEntry("state", "stopped");
      assertThat(first.output()).as("the job has noticed nothing").isEmpty();

      cluster.require(BETA, "kill -KILL " + rank(hung, 2).get("pid"));
      String dead =
          until(
              cluster,
              BETA,
              STATUS + "--json",
              "A group has failed on ranks 0, 1, 3",
              "Dead: rank 2");
      assertThat(rank(dead, 2)).containsEntry("state", "dead");
      assertThat(jobIn(dead)).containsEntry("culprits", List.of(2L)).containsEntry("ok", false);
    }
  }

  @Test
  void statusFindsTheJobOfWeftRunAndSigtermLeavesItsDumps() throws IOException {
    try (Cluster cluster = new Cluster(folder);
        ChildProcess job = cluster.start(ALPHA, "echo $$ >pid; exec weft run -np 2" + PROGRAM)) {
      until(cluster, ALPHA, STATUS, "Late: rank 1 on alpha" + LOADING);
      cluster.require(ALPHA, "kill -TERM $(cat pid)");
      assertThat(job.await().status()).isEqualTo(143);

      assertThat(DumpSet.read(cluster.folder().resolve("traces"), null).dumps())
          .extracting(dump -> dump.origin().stack().getFirst().name())
          .containsExactly(
              HangingRank.class.getName() + ".main", HangingRank.class.getName() + ".loadData");
      assertThat(cluster.run(ALPHA, "weft status").errors()).contains("no running job");
    }
  }

  /** Repeats a command until it prints these texts, since the job may not have got there yet. */
  private static String until(Cluster cluster, int host, String command, String... texts)
      throws IOException {
    return until(cluster, host, command, output -> Stream.of(texts).allMatch(output::contains));
  }

  private static String until(Cluster cluster, int host, String command, Predicate<String> isThere)
      throws IOException {
    ChildProcess.Outcome outcome = cluster.run(host, command);
    for (long start = System.nanoTime();
        !isThere.test(outcome.output()) && System.nanoTime() - start < PATIENCE_NANOS; ) {
      outcome = cluster.run(host, command);
    }
    assertThat(outcome.output()).as("%s%n%s", command, outcome.errors()).matches(isThere);
    return outcome.output();
  }

  @SuppressWarnings("unchecked")
  private static Map<String, Object> jobIn(String json) {
    return ((Map<String, List<Map<String, Object>>>) Json.parse(json, "the output"))
        .get("jobs")
        .getFirst();
  }

  @SuppressWarnings("unchecked")
  private static Map<String, Object> rank(String json, int rank) {
    return ((List<Map<String, Object>>) jobIn(json).get("ranks")).get(rank);
  }
}
