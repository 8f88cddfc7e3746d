package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.internal.control.ReservedPort;
import dev.weft.testing.LocalRanks;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess.Outcome;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A class of the JDK that meets a shortage in its initializer stays unusable in that JVM. */
@Tag("system")
class FirstUseShortageTest {
  /** With stacks this large, a limit on the address space stops new threads and nothing else. */
  private static final Map<String, String> LARGE_STACKS = Map.of("JAVA_TOOL_OPTIONS", "-Xss1g");

  @TempDir Path traces;

  @Test
  void futuresWorkAgainOnceThreadsDo() throws IOException {
    try (Puppets job = new Puppets(2, traces, rank -> LARGE_STACKS, rank -> List.of())) {
      assertThat(job.get(1).tell("begin").answer()).isEqualTo("ok begun");
      // A thread that ended later would make room for another.
      assertThat(job.get(1).tell("settle").answer()).isEqualTo("ok settled");
      Commands.require(stoppingThreads(job.get(1).pid()));
      // The C library keeps the stack of the thread that ended last, and the limit lets it be
      // reused.
      assertThat(job.get(1).tell("take-threads").answer()).isEqualTo("ok taken");
      assertThat(job.get(1).tell("future").answer()).isEqualTo("ok asked");
      job.get(0).tell("begin").answer();
      assertThat(job.get(1).tell("join").answer()).isEqualTo("ok joined");
      assertThat(ask(job.all(), "sum")).allMatch(answer -> answer.contains("start a thread"));
      Commands.require(limitingAddressSpace(job.get(1).pid(), "unlimited"));
      assertThat(ask(job.all(), "shrink")).containsOnly("ok [0, 1]");
      job.get(1).tell("begin").answer();
      job.get(1).tell("future").answer();
      job.get(0).tell("begin").answer();
      assertThat(job.get(1).tell("join").answer()).isEqualTo("ok joined");
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
    }
  }

  @Test
  void initWithoutAThreadNamesTheRankAndTheLimit() {
    assertThat(errorsOf(NoThread.class)).singleElement().asString().contains("ulimit -u");
  }

  @Test
  void initWithoutDescriptorsNamesTheLimitAndCanBeRepeated() {
    assertThat(errorsOf(FewDescriptors.class))
        .hasSize(FewDescriptors.TRIES)
        .allMatch(line -> line.contains("ulimit -n"));
  }

  @Test
  void closingLinksNoLambdaThatAFullHeapCouldSpoil() {
    String loaded = ChildJvm.of(Closing.class).flags("-Xlog:class+load").run().succeeded();
    assertThat(loaded).contains("ControlPlane$$Lambda");
    assertThat(loaded.substring(loaded.indexOf(Closing.Begins.class.getName())).lines())
        .noneMatch(
            line -> line.matches(".*(ControlPlane|ConnectionManager|QueueInspector)..Lambda.*"));
  }

  /** Runs a program as the first of two ranks, and returns the errors that name that rank. */
  private List<String> errorsOf(Class<?> program) {
    try (ReservedPort port = new ReservedPort()) {
      Map<String, String> variables = new HashMap<>(Ranks.patientSettings(traces));
      variables.putAll(LARGE_STACKS);
      variables.put("WEFT_RANK", "0");
      variables.put("WEFT_WORLD_SIZE", "2");
      variables.put("WEFT_COORDINATOR", port.coordinator());
      variables.put("WEFT_JOIN_TIMEOUT", "1s");
      List<String> command = new ArrayList<>(List.of("prlimit", "--nofile=256"));
      command.addAll(ChildJvm.of(program).flags("-Xmx256m").command());
      Outcome result = Commands.run(command, variables);
      assertThat(result.status()).as(result.output()).isZero();
      return result.output().lines().filter(line -> line.startsWith("[0] ")).toList();
    }
  }

  private static String[] stoppingThreads(long pid) throws IOException {
    String status = Files.readString(Path.of("/proc/" + pid + "/status"));
    long kibibytes = Long.parseLong(status.replaceAll("(?s).*VmSize:\\s*(\\d+).*", "$1"));
    return limitingAddressSpace(pid, Long.toString((kibibytes << 10) + (1 << 29)));
  }

  private static String[] limitingAddressSpace(long pid, String bytes) {
    return new String[] {"prlimit", "--pid", Long.toString(pid), "--as=" + bytes + ":"};
  }

  /** Loads a class of its own just before its ranks close. */
  static final class Closing {
    record Begins() {}

    private Closing() {}

    public static void main(String[] args) {
      LocalRanks.of(2)
          .run(
              world -> {
                world.barrier();
                System.out.println(new Begins());
              });
    }
  }

  /** Tries to join when no thread can start. */
  static final class NoThread {
    private NoThread() {}

    public static void main(String[] args) throws IOException, InterruptedException {
      new ProcessBuilder(stoppingThreads(ProcessHandle.current().pid())).start().waitFor();
      try {
        Weft.init().close();
      } catch (WeftException e) {
        System.out.println(e.culprits() + " " + e.getMessage());
      }
    }
  }

  /** Tries to join with more and more descriptors, and then runs a job with all of them. */
  static final class FewDescriptors {
    static final int TRIES = 6;

    public static void main(String[] args) throws IOException {
      // Opens every jar of the class path.
      var unused = ClassLoader.getSystemResource("absent");
      List<FileInputStream> files = new ArrayList<>();
      try {
        while (true) {
          files.add(new FileInputStream("/dev/null"));
        }
      } catch (FileNotFoundException full) {
        files.removeLast().close();
      }
      for (int i = 0; i < TRIES; i++) {
        files.removeLast().close();
        try {
          Weft.init().close();
        } catch (WeftException e) {
          System.out.println(e.culprits() + " " + e.getMessage());
        }
      }
      for (FileInputStream file : files) {
        file.close();
      }
      LocalRanks.of(2).run(Group::barrier);
    }

    private FewDescriptors() {}
  }
}
