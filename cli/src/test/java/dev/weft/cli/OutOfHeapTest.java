package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutOfHeapTest {
  private static final Map<String, String> SMALL_HEAP = Map.of("JDK_JAVA_OPTIONS", "-Xmx12m");

  @Test
  void aMeshThatDoesNotFitIsNoFault() {
    assertTrouble(Cli.fork(SMALL_HEAP, "mesh", "--topology=v4:32x32x64", "--shape=-1,4"));
  }

  @Test
  void aRankIsNotBlamedForADumpThatDoesNotFit(@TempDir Path folder) throws IOException {
    for (int rank = 0; rank < 2; rank++) {
      String name = "weft_trace_0000000000005eed_rank_" + rank + ".json";
      String text = Files.readString(Installation.DUMPS.resolve(name));
      String padding = "x".repeat(rank * 16_000_000);
      Files.writeString(
          folder.resolve(name),
          text.substring(0, text.lastIndexOf('}')) + ",\"padding\":\"" + padding + "\"}");
    }
    assertTrouble(Cli.fork(SMALL_HEAP, "trace", "analyze", folder.toString()));
  }

  @Test
  void outputThatTheLauncherCannotHoldIsNotDroppedSilently() {
    assertTrouble(Cli.fork(SMALL_HEAP, "run -np 1 -- head -c 30000000 /dev/zero".split(" ", -1)));
  }

  @Test
  void anErrorThatLeavesNoRoomForItsReportIsNoFaultEither() {
    Map<String, String> noClasses = Map.of("JDK_JAVA_OPTIONS", "-XX:MaxMetaspaceSize=3m");
    Cli result = Cli.fork(noClasses, "mesh", "--topology=v4:4x4x4", "--shape=-1,4");
    assertThat(result.status()).as(result.err()).isEqualTo(2);
    assertThat(result.err()).contains("out of memory");
  }

  private static void assertTrouble(Cli result) {
    assertThat(result.status()).as(result.err()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).contains("out of memory", "give Java more").doesNotContain("\tat ");
  }
}
