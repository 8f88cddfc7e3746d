package dev.weft.internal.status;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.internal.config.EncryptionSetting;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.testing.LocalRanks;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an observer may and may not do to a job whose ranks are threads of this JVM. */
class ObserverTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private interface Observer {
    void run(JobListing.Entry listed) throws Exception;
  }

  /** Runs the observer while rank 1 waits in a call, which must then still give its result. */
  private static void observe(LocalRanks job, Observer observer) {
    List<Long> earlier = listedJobs();
    List<Long> sums =
        job.with(config -> config.token("right"))
            .call(
                world -> {
                  if (world.rank() == 0) {
                    observer.run(
                        ownListings().stream()
                            .filter(each -> !earlier.contains(each.members().jobId()))
                            .findAny()
                            .orElseThrow());
                  }
                  return world.allReduce(1L, ReduceOp.SUM);
                });
    assertThat(sums).containsExactly(2L, 2L);
    assertThat(listedJobs()).isSubsetOf(earlier);
  }

  private static List<Long> listedJobs() {
    return ownListings().stream().map(each -> each.members().jobId()).toList();
  }

  private static List<JobListing.Entry> ownListings() {
    return JobListing.heldBy(Path.of("/proc/self"));
  }

  private static JobLocator finder(Map<String, String> variables) throws IOException {
    return new JobLocator(Config.builder().environment(variables).build(), PATIENCE);
  }

  private static InetSocketAddress socketOf(JobListing.Entry listed) {
    return ObservedJob.seenFrom(InetAddress.getLoopbackAddress(), listed.members().member(0))
        .getFirst();
  }

  private static ObservedJob at(JobLocator finder, JobListing.Entry listed) throws Exception {
    return finder.at(LocalAddresses.show(socketOf(listed)), "the address");
  }

  @Test
  void theTokenAdmitsAnObserverAndAWrongOneIsRefusedEvenOnTheJobsHost() {
    observe(
        LocalRanks.of(2),
        listed -> {
          try (JobLocator right = finder(Map.of("WEFT_TOKEN", "right"));
              JobLocator wrong = finder(Map.of("WEFT_TOKEN", "wrong"))) {
            assertThat(at(right, listed).survey().ranks().getFirst().reach())
                .isEqualTo(Reach.ANSWERED);
            assertThatThrownBy(() -> at(wrong, listed))
                .hasMessageContaining("refused the secret from the setting WEFT_TOKEN");
            String id = ObservedJob.idOf(listed.members());
            ObservedJob own =
                wrong.onThisHost().stream()
                    .filter(job -> job.id().equals(id))
                    .findAny()
                    .orElseThrow();
            assertThat(wrong.hasWrongTokenFor(own)).isTrue();
            assertThat(right.hasWrongTokenFor(own)).isFalse();
          }
        });
  }

  @Test
  void anEncryptedJobIsAskedInTlsAndNeverInPlainText() {
    observe(
        LocalRanks.of(2).with(config -> config.set("WEFT_ENCRYPT", "1")),
        listed -> {
          try (JobLocator unaided = finder(Map.of());
              JobLocator plain = finder(Map.of("WEFT_ENCRYPT", "0"))) {
            assertThat(at(unaided, listed).survey().snapshot(0)).isNotNull();
            assertThatThrownBy(() -> at(plain, listed))
                .hasMessageContaining("WEFT_ENCRYPT is 0 here but 1 there");
          }
        });
  }

  @Test
  void theListedKeyServesOnlyToObserveThatJob() {
    observe(
        LocalRanks.of(2),
        listed -> {
          Membership members = listed.members();
          long job = members.jobId();
          var asMember =
              new ConnectRequest.ToMember(
                  job, 1, 1, members.member(1).id(), members.member(0).id(), null);
          for (ConnectRequest request :
              List.of(
                  asMember,
                  new ConnectRequest.ToObserve(0, 0),
                  new ConnectRequest.ToObserve(job + 1, 0))) {
            assertThat(connect(listed, request, 1).getFirst()).startsWith(AuthHandshake.DIFFERS);
          }
        });
  }

  @Test
  void aRankTakesOnlySoManyObservers() {
    observe(
        LocalRanks.of(2),
        listed -> {
          var request = new ConnectRequest.ToObserve(listed.members().jobId(), 0);
          assertThat(connect(listed, request, StatusServer.MOST_OBSERVERS + 1))
              .containsOnlyOnce("it is busy with 16 other observers")
              .containsOnly("admitted", "it is busy with 16 other observers");
        });
  }

  @Test
  void aListingHasNoNameAndNoTokenAndIsItsOwnersAlone() {
    observe(
        LocalRanks.of(2),
        listed -> {
          List<Path> descriptors;
          try (Stream<Path> all = Files.list(Path.of("/proc/self/fd"))) {
            descriptors = all.filter(JobListing::isListing).toList();
          }
          assertThat(descriptors).isNotEmpty();
          for (Path descriptor : descriptors) {
            assertThat(Files.getAttribute(descriptor, "unix:nlink")).isEqualTo(0);
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(descriptor)))
                .isEqualTo("rw-------");
            assertThat(Files.readString(descriptor, StandardCharsets.ISO_8859_1))
                .doesNotContain("right");
          }
        });
  }

  @Test
  @Tag("system")
  void aRankWithoutDescriptorsIsHarmedByAPeerThatWaitsButNotByAnObserver(@TempDir Path folder)
      throws Exception {
    List<String> command = new ArrayList<>(List.of("prlimit", "--nofile=256"));
    command.addAll(ChildJvm.of(WithoutDescriptors.class, folder.toString()).command());
    EventLoop loop = new EventLoop("peer");
    try (ChildProcess job = ChildProcess.start(new ProcessBuilder(command));
        JobLocator finder = finder(Map.of("WEFT_TOKEN", "right"))) {
      String pid = awaitLine(job, "pid ");
      JobListing.Entry listed = JobListing.heldBy(Path.of("/proc", pid)).getFirst();
      at(finder, listed).survey();
      Files.createFile(folder.resolve("exhaust"));
      awaitLine(job, "exhausted");
      for (long start = System.nanoTime();
          System.nanoTime() - start < WithoutDescriptors.LIVENESS.toNanos(); ) {
        assertThatThrownBy(() -> at(finder, listed)).hasMessageContaining("raise its ulimit -n");
      }
      assertThat(job.output()).doesNotContain("failed");

      Membership members = listed.members();
      var asPeer =
          new ConnectRequest.ToMember(
              members.jobId(), 1, 1, members.member(1).id(), members.member(0).id(), null);
      var credentials = new Credentials(new JobToken("right"), EncryptionSetting.AUTO);
      Connector.Outcome ignored = outcomeInto(new LinkedBlockingQueue<>());
      loop.execute(
          () -> new Connector(loop, credentials, Route.to(socketOf(listed)), asPeer, ignored));
      assertThat(awaitLine(job, "failed ")).startsWith("[0] ").contains("raise its ulimit -n");
    } finally {
      loop.stop();
    }
  }

  /** The rest of the first line that begins so. */
  private static String awaitLine(ChildProcess job, String start) throws InterruptedException {
    while (true) {
      String output = job.output();
      for (String line : output.substring(0, output.lastIndexOf('\n') + 1).lines().toList()) {
        if (line.startsWith(start)) {
          return line.substring(start.length());
        }
      }
      Thread.sleep(10);
    }
  }

  /** Two ranks that make calls until one fails. They use up all descriptors when told to. */
  static final class WithoutDescriptors {
    static final Duration LIVENESS = Duration.ofSeconds(3);

    private WithoutDescriptors() {}

    public static void main(String[] args) {
      List<FileInputStream> files = new ArrayList<>();
      LocalRanks.of(2)
          .with(config -> config.token("right").liveness(LIVENESS).traceDir(Path.of(args[0])))
          .run(
              world -> {
                // The classes that report a failure cannot be loaded later.
                try (Group rehearsal = world.split(0, 0)) {
                  rehearsal.abort();
                  assertThatThrownBy(rehearsal::barrier).isInstanceOf(WeftException.class);
                }
                world.barrier();
                System.out.println("pid " + ProcessHandle.current().pid());
                try {
                  while (true) {
                    world.barrier();
                    if (world.rank() == 0
                        && files.isEmpty()
                        && Files.exists(Path.of(args[0], "exhaust"))) {
                      exhaust(files);
                    }
                    Thread.sleep(10);
                  }
                } catch (WeftException e) {
                  System.out.println("failed " + e.culprits() + " " + e.getMessage());
                }
              });
    }

    /** It repeats, since the last observer's connection or a file of the JVM's may close late. */
    private static void exhaust(List<FileInputStream> files) throws InterruptedException {
      for (int before = -1; files.size() > before; ) {
        before = files.size();
        try {
          Thread.sleep(300);
          while (true) {
            files.add(new FileInputStream("/dev/null"));
          }
        } catch (FileNotFoundException full) {
          // None is free for now.
        }
      }
      System.out.println("exhausted");
    }
  }

  private static Connector.Outcome outcomeInto(BlockingQueue<String> outcomes) {
    return new Connector.Outcome() {
      @Override
      public void connected(FramedSocket connection) {
        outcomes.add("admitted");
      }

      @Override
      public void refused(String reason) {
        outcomes.add(reason);
      }

      @Override
      public boolean nothingListens() {
        return true;
      }

      @Override
      public boolean cannotOpenSocket(ShortageException shortage) {
        return true;
      }
    };
  }

  /** Opens connections with the listed key, which all stay open until the last has its outcome. */
  private static List<String> connect(JobListing.Entry listed, ConnectRequest request, int count)
      throws Exception {
    BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
    Connector.Outcome outcome = outcomeInto(outcomes);
    Credentials credentials = new Credentials(listed.key(), EncryptionSetting.AUTO);
    EventLoop loop = new EventLoop("observer");
    try {
      List<String> all = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        loop.execute(
            () -> new Connector(loop, credentials, Route.to(socketOf(listed)), request, outcome));
        all.add(outcomes.take());
      }
      return all;
    } finally {
      loop.stop();
    }
  }
}
