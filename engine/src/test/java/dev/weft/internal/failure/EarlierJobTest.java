package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftTimeoutException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Ranks that are restarted after a job that had extra ranks. A process with another members file
 * stands for one on another host, since each sees only the records beside its own.
 */
class EarlierJobTest {
  @TempDir Path folder;

  private GrowingJob job(int size) {
    return new GrowingJob(folder, Map.of("WEFT_LIVENESS", "1h"), Weft::join).start(size);
  }

  private Config.Builder on(String host, Config.Builder config) {
    return config.set("WEFT_MEMBERS_FILE", folder.resolve(host).toString());
  }

  private Future<Group> joinExtra(GrowingJob job, String host) {
    return job.join(on(host, job.extra()).set("WEFT_MEMBERS", job.coordinator()));
  }

  /** The interrupt keeps rank 0 from waiting for the last words of extra ranks. */
  private static void leaveAtOnce(GrowingJob job) {
    Thread.currentThread().interrupt();
    job.members.removeFirst().close();
    assertThat(Thread.interrupted()).isTrue();
    job.replaceGroups(Group::shrink);
  }

  private static void end(GrowingJob job) {
    job.members.reversed().forEach(Group::close);
    job.members.clear();
  }

  private static void assertNoJobStarts(Config.Builder rank) {
    assertThatThrownBy(() -> Weft.join(rank.set("WEFT_JOIN_TIMEOUT", "1ms").build()).close())
        .isInstanceOf(WeftTimeoutException.class)
        .hasMessageContainingAll("may still be running at", "WEFT_ATTEMPT", "members.records/");
  }

  private List<Path> records() throws IOException {
    try (Stream<Path> files = Files.list(folder.resolve("members.records"))) {
      return files.toList();
    }
  }

  /** A firewall can refuse a connection too, and a partition can last for any time. */
  @Test
  void aClosedPortAndOldFilesAreNoEvidenceButTheWordOfItsHostIs() throws IOException {
    try (GrowingJob job = job(1)) {
      job.admit(List.of(joinExtra(job, "far")));
      leaveAtOnce(job);
      end(job);
      assertNoJobStarts(job.config(0));
      for (Path file : records()) {
        Files.setLastModifiedTime(file, FileTime.fromMillis(1_000));
      }
      assertNoJobStarts(job.config(0));

      Future<Group> returning = joinExtra(job, "far");
      job.start(1).admit(List.of(returning));
      job.work(1);
      end(job);
    }
  }

  @Test
  void aNewAttemptOrDeletingTheRecordsStartsAJob() throws IOException {
    try (GrowingJob job = job(1)) {
      job.admit(List.of(joinExtra(job, "far")));
      leaveAtOnce(job);
      end(job);
      Weft.join(job.config(0).set("WEFT_ATTEMPT", "2").build()).close();
      assertNoJobStarts(job.config(0));
      for (Path file : records()) {
        Files.delete(file);
      }
      assertThat(job.start(1).members).noneMatch(Group::hasGrown);
    }
  }

  /** The first extra rank is known to be out, but it has let another in. */
  @Test
  void theRanksThatAnExtraRankAdmittedMustHaveEndedToo() throws IOException {
    try (GrowingJob job = job(1)) {
      job.admit(List.of(job.join(job.extra())));
      job.leave(0);
      String address = Files.readAllLines(folder.resolve("members")).getLast();
      job.admit(List.of(job.join(on("far", job.extra()).set("WEFT_MEMBERS", address))));
      job.leave(0);
      end(job);
      assertNoJobStarts(job.config(0));
    }
  }

  @Test
  void aJobThatEndsInGoodOrderHoldsNoStartUp() throws IOException {
    try (GrowingJob job = job(1)) {
      job.admit(List.of(joinExtra(job, "far"), job.join(job.extra())));
      end(job);
      assertThat(job.start(1).members).noneMatch(Group::hasGrown);
      assertThat(records()).isEmpty();
    }
  }

  /** Putting the records back leaves them as if all processes had been killed. */
  @Test
  void theKernelVouchesForAnExtraRankOfItsOwnHost() throws IOException {
    try (GrowingJob job = job(1)) {
      job.admit(List.of(job.join(job.extra())));
      Map<Path, byte[]> running = new HashMap<>();
      for (Path file : records()) {
        running.put(file, Files.readAllBytes(file));
      }
      assertThat(running).hasSize(2);
      end(job);
      for (var file : running.entrySet()) {
        Files.write(file.getKey(), file.getValue());
      }
      job.start(1);
      assertThat(records()).isEmpty();
    }
  }

  /** Rank 0 left while the extra rank was a member. Only rank 1 saw that one go. */
  @Test
  void theRanksPoolWhatTheirHostsKnow() {
    try (GrowingJob job = job(2)) {
      job.leave(0);
      job.admit(List.of(job.join(on("other", job.config(0))), joinExtra(job, "far")));
      leaveAtOnce(job);
      job.leave(1);
      end(job);
      Future<Group> first = job.join(on("other", job.config(0)));
      job.members.add(GrowingJob.await(job.join(job.config(1))));
      job.members.addFirst(GrowingJob.await(first));
      job.work(1);
    }
  }

  @Test
  void anExtraRankThatCannotBePutOnRecordIsNotAdmitted() throws IOException {
    Path obstacle = Files.createFile(folder.resolve("members.records"));
    try (GrowingJob job = job(1)) {
      Future<Group> extra = joinExtra(job, "far");
      job.awaitNewcomers(1);
      job.replaceGroups(group -> group.grow(2));
      assertThat(job.members.getFirst().size()).isEqualTo(1);
      Files.delete(obstacle);
      job.admit(List.of(extra));
      end(job);
    }
  }

  @Test
  @Tag("system")
  void noSecondJobStartsBehindAFirewallThatRejects() throws IOException {
    String coordinator = TwoHosts.address(0) + ":29500";
    try (TwoHosts hosts = new TwoHosts();
        GrowingJob job =
            new GrowingJob(
                folder,
                Map.of(
                    "WEFT_COORDINATOR",
                    coordinator,
                    "WEFT_TRANSPORT",
                    "tcp",
                    "WEFT_LIVENESS",
                    "1h"),
                config -> {
                  hosts.moveThreadTo(config.variables().containsKey("WEFT_MEMBERS") ? 1 : 0);
                  return Weft.join(config);
                })) {
      Config.Builder extra = on("far", job.extra()).set("WEFT_MEMBERS", coordinator);
      job.start(1).admit(List.of(job.join(extra)));
      leaveAtOnce(job);
      Firewall firewall = Firewall.bothWays(0, Firewall.RESET);
      firewall.raise(hosts);
      Future<Group> hasty = job.join(job.config(0).set("WEFT_JOIN_TIMEOUT", "1ms"));
      assertThatThrownBy(() -> GrowingJob.await(hasty).close())
          .hasMessageContaining("may still be running at " + TwoHosts.address(1));
      Future<Group> patient = job.join(job.config(0));
      firewall.remove(hosts);
      job.admit(List.of(patient));
      job.work(1);
      end(job);
    }
  }
}
