package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.internal.control.ReservedPort;
import dev.weft.testsupport.ChildJvm;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rank 1 sends to rank 0, and its JVM exits without closing the group. */
final class ExitDeliveryTest {
  private static final String LOSS = "may never reach rank 0";

  /** One rank. Its argument is what rank 0 does in place of a prompt receive. */
  public static final class Program {
    private Program() {}

    public static void main(String[] args) throws InterruptedException {
      Group world = Weft.init();
      int peer = 1 - world.rank();
      MemorySegment data = MemorySegment.ofArray(new byte[DeliveryTest.LARGE]);
      world.sendRecv(data.asSlice(0, 1), peer, data.asSlice(1, 1), peer);
      if (world.rank() == 1 || args[0].equals("sends")) {
        world.send(data, peer);
      }
      world.barrier();
      if (world.rank() == 0 && args[0].equals("waits")) {
        try {
          world.barrier();
        } catch (PeerLostException e) {
          System.out.println("lost " + e.culprits());
        }
      } else if (world.rank() == 0 && args[0].equals("sleeps")) {
        Thread.sleep(2500);
        world.recv(data, peer);
        System.out.println("received");
      }
    }
  }

  @TempDir Path traces;

  @Test
  void aLateReceiverGetsTheData() {
    List<String> output = run("sleeps");
    assertThat(output.get(0)).contains("received");
    assertThat(output.get(1)).doesNotContain(LOSS);
  }

  @Test
  void twoRanksThatExitWithDataForEachOtherAreBothTold() {
    List<String> output = run("sends");
    assertThat(output.get(0)).contains("may never reach rank 1");
    assertThat(output.get(1)).contains(LOSS);
  }

  @Test
  void aReceiverThatWaitsForAnotherCallFailsPromptly() {
    List<String> output = run("waits");
    assertThat(output.get(0)).contains("lost [1]");
    assertThat(output.get(1)).contains(LOSS);
  }

  private List<String> run(String behaviour) {
    List<String> command = new ArrayList<>(ChildJvm.of(Program.class).flags("-Xmx256m").command());
    command.add(behaviour);
    try (ReservedPort port = new ReservedPort()) {
      return inParallel(2, rank -> () -> Commands.run(command, settings(rank, port)).output());
    }
  }

  private Map<String, String> settings(int rank, ReservedPort port) {
    Map<String, String> all = new HashMap<>(Ranks.patientSettings(traces));
    all.putAll(Map.of("WEFT_RANK", "" + rank, "WEFT_WORLD_SIZE", "2", "WEFT_TOKEN", "exit"));
    all.putAll(Map.of("WEFT_COORDINATOR", port.coordinator(), "WEFT_TRANSPORT", "tcp"));
    all.put("WEFT_LIVENESS", "40s");
    return all;
  }
}
