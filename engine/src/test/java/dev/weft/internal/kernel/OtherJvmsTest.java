package dev.weft.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import dev.weft.testsupport.ChildJvm;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The kernels in JVMs that were started differently. */
class OtherJvmsTest {
  private static final String FLAG = "--add-modules=jdk.incubator.vector";

  @Test
  void withoutTheModuleOneWarningGivesTheFlag() {
    List<String> lines = run();
    assertThat(lines).contains("agreed at 0 bits");
    assertThat(lines)
        .filteredOn(line -> line.contains("scalar kernels"))
        .singleElement()
        .asString()
        .contains(FLAG);
  }

  @Test
  void narrowerVectorsGiveTheSameBits() {
    assumeTrue(Kernels.vectorBits() >= 128, "this JVM has no vectors");
    assertThat(run(FLAG, "-XX:MaxVectorSize=16")).contains("agreed at 128 bits");
  }

  private static List<String> run(String... flags) {
    return ChildJvm.of(Child.class)
        .withOptimizingCompiler()
        .flags(flags)
        .run()
        .succeeded()
        .lines()
        .toList();
  }

  static final class Child {
    private Child() {}

    public static void main(String[] args) throws InterruptedException {
      Kernels.newWarmup(Duration.ofMinutes(2)).afterAllocation(1 << 30, 2, false);
      for (DType type :
          List.of(DType.F32, DType.BF16, DType.F16, DType.U16, DType.F64, DType.F8_E4M3)) {
        boolean averages = type.supports(ReduceOp.AVG);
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
