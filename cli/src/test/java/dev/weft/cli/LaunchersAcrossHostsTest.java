package dev.weft.cli;

import static dev.weft.cli.Cluster.ALPHA;
import static dev.weft.cli.Cluster.BETA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two hosts of two ranks each form a job under each real launcher, set up as the manual says. */
@Tag("system")
class LaunchersAcrossHostsTest {
  private static final String PROGRAM =
      " -cp '"
          + Path.of("target/test-classes").toAbsolutePath()
          + "' "
          + ClusterRank.class.getName();
  private static final List<String> SUMS =
      List.of(
          "rank 0: sum 15, wrong 0",
          "rank 1: sum 15, wrong 0",
          "rank 2: sum 15, wrong 0",
          "rank 3: sum 15, wrong 0");

  @TempDir private Path folder;

  @Test
  void oneCommandOnEachHost() throws IOException {
    String command = "WEFT_COORDINATOR=alpha:29400 weft run --nnodes 2 -np 2 --node-rank ";
    try (Cluster cluster = new Cluster(folder);
        ChildProcess second = cluster.start(BETA, command + 1 + PROGRAM)) {
      assertThat(cluster.run(ALPHA, command + 0 + PROGRAM).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS.subList(0, 2));
      assertThat(second.await().succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS.subList(2, 4));
    }
  }

  @Test
  void ssh() throws IOException {
    try (Cluster cluster = new Cluster(folder)) {
      cluster.startSsh();
      String command = "weft run --hosts alpha,beta -np 4 --no-tag-output" + PROGRAM;
      assertThat(cluster.run(ALPHA, command).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS);
      assertThat(cluster.folder().resolve(".weft-token")).doesNotExist();
      for (int host : List.of(ALPHA, BETA)) {
        cluster.require(
            host,
            """
            nft add table ip wall
            nft 'add chain ip wall in { type filter hook input priority 0; }'
            nft 'add rule ip wall in iif cable tcp flags == syn tcp dport != { 22, 29401-29403 } drop'
            """);
      }
      assertThat(cluster.run(ALPHA, "WEFT_PORTS=29401-29403 " + command).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS);
    }
  }

  @Test
  void openMpi() throws IOException {
    Cluster.assumeInstalled("mpirun.openmpi");
    try (Cluster cluster = new Cluster(folder)) {
      cluster.startSsh();
      String command =
          "mpirun.openmpi --allow-run-as-root --bind-to none -np 4 -H alpha:2,beta:2"
              + " -x WEFT_COORDINATOR=alpha:29400 -x JAVA_HOME -x WEFT_TRACE_DIR"
              + " \"$INSTALLED/bin/weft\" run";
      assertThat(cluster.run(ALPHA, command + PROGRAM).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS);
    }
  }

  @Test
  void torchrun() throws IOException {
    Cluster.assumeInstalled("torchrun");
    String command =
        "torchrun --nnodes 2 --nproc-per-node 2 --master-addr alpha --master-port 29500 --node-rank %d"
            + " --no-python weft run";
    try (Cluster cluster = new Cluster(folder);
        ChildProcess second = cluster.start(BETA, command.formatted(1) + PROGRAM)) {
      assertThat(cluster.run(ALPHA, command.formatted(0) + PROGRAM).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS.subList(0, 2));
      assertThat(second.await().succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS.subList(2, 4));
    }
  }

  @Test
  void slurm() throws IOException {
    Cluster.assumeInstalled("munged", "slurmctld", "slurmd", "srun", "sinfo");
    try (Cluster cluster = new Cluster(folder)) {
      cluster.require(
          ALPHA,
          """
          (umask 077; head -c 64 /dev/urandom >munge.key)
          cat >slurm.conf <<END
          ClusterName=test
          SlurmctldHost=alpha(192.0.2.1)
          SlurmUser=root
          StateSaveLocation=/run/slurm-state
          SlurmdSpoolDir=/run/slurm-spool
          SlurmctldLogFile=$PWD/slurmctld.log
          SlurmdLogFile=$PWD/slurmd-%n.log
          ProctrackType=proctrack/linuxproc
          # Only backfilling starts a heterogeneous job, and by default it runs every 30 s.
          SchedulerParameters=bf_interval=1
          SlurmdParameters=config_overrides
          NodeName=alpha NodeAddr=192.0.2.1 CPUs=2
          NodeName=beta NodeAddr=192.0.2.2 CPUs=2
          PartitionName=both Nodes=alpha,beta Default=YES
          END
          """);
      String configured = "export SLURM_CONF=$PWD/slurm.conf\n";
      for (int host : List.of(ALPHA, BETA)) {
        cluster.require(
            host,
            configured
                + """
                mkdir /run/munge /run/slurm-state /run/slurm-spool
                munged --force --key-file "$PWD/munge.key" --log-file /run/munge/log \\
                  --seed-file /run/munge/seed
                [[ $(hostname) != alpha ]] || slurmctld
                slurmd
                """);
      }
      String command =
          """
          until [[ $(sinfo -h -t idle -o %D) == 2 ]]; do sleep 0.2; done
          srun -N 2 -n 4 weft run\
          """;
      assertThat(cluster.run(ALPHA, configured + command + PROGRAM).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS);
      // A heterogeneous step, whose task 0 is on the last node of Slurm's list.
      String backwards = "srun -n 2 -w beta : -n 2 -w alpha weft run";
      assertThat(cluster.run(ALPHA, configured + backwards + PROGRAM).succeeded().lines())
          .containsExactlyInAnyOrderElementsOf(SUMS);
    }
  }
}
