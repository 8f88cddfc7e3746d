package dev.weft.internal.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The kernels in JVMs that were started differently. */
class OtherJvmsTest {
  private static final String FLAG = "--add-modules=jdk.incubator.vector";

  @Test
  void withoutTheModuleOneWarningGivesTheFlag() throws IOException, InterruptedException {
    List<String> lines = run();
    assertThat(lines).contains("agreed at 0 bits");
    assertThat(lines)
        .filteredOn(line -> line.contains("scalar kernels"))
        .singleElement()
        .asString()
        .contains(FLAG);
  }

  @Test
  void narrowerVectorsGiveTheSameBits() throws IOException, InterruptedException {
    assumeTrue(Kernels.vectorBits() >= 128, "this JVM has no vectors");
    assertThat(run(FLAG, "-XX:MaxVectorSize=16")).contains("agreed at 128 bits");
  }

  private static List<String> run(String... flags) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(flags));
    command.addAll(List.of("-XX:+UseSerialGC", "--enable-native-access=ALL-UNNAMED"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Child.class.getName()));
    Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);
    assertThat(child.waitFor()).as(output).isZero();
    return output.lines().toList();
  }

  static final class Child {
    private Child() {}

    public static void main(String[] args) throws InterruptedException {
      Kernels.newWarmup(Duration.ofMinutes(2)).afterJoin(2, false);
      for (DType type : List.of(DType.F32, DType.BF16, DType.F16, DType.U16, DType.F64)) {
        boolean averages = type.supports(ReduceOp.AVG) && type != DType.F16;
        Pair pair = new Pair(type, averages ? ReduceOp.AVG : ReduceOp.MIN);
        if (Kernels.vectorBits() == 0) {
          assertThat(TestKernels.awaitWarm(type, pair.op())).isFalse();
          KernelsAgreeTest.checkShortLengths(KernelDispatcher.of(type, pair.op()), pair);
        } else {
          KernelsAgreeTest.checkShortLengths(KernelsAgreeTest.vector(pair), pair);
        }
      }
      System.out.println("agreed at " + Kernels.vectorBits() + " bits");
    }
  }
}
