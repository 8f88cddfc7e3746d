package dev.weft.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.control.ReservedPort;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The suite with a process for each rank, so that windows and copies cross address spaces. */
class ProcessConformanceTest {
  @Tag("system")
  @ParameterizedTest
  @CsvSource({
    "shm, 1, SMOKE",
    "shm, 2, STANDARD",
    "shm, 3, QUICK",
    "shm, 8, SMOKE",
    "tcp, 3, SMOKE"
  })
  void conforms(String transport, int size, Effort effort)
      throws IOException, InterruptedException {
    List<ChildProcess> ranks = new ArrayList<>();
    try (ReservedPort port = new ReservedPort()) {
      for (int rank = 0; rank < size; rank++) {
        Map<String, String> variables =
            Map.of(
                "WEFT_RANK",
                Integer.toString(rank),
                "WEFT_WORLD_SIZE",
                Integer.toString(size),
                "WEFT_COORDINATOR",
                port.coordinator(),
                "WEFT_TRANSPORT",
                transport,
                "WEFT_TIMEOUT",
                "4m",
                "WEFT_LIVENESS",
                "4m");
        ranks.add(ChildJvm.of(Conformance.class, effort.name()).variables(variables).start());
      }
      for (int rank = 0; rank < size; rank++) {
        assertThat(ranks.get(rank).await().succeeded())
            .contains("rank " + rank + " of " + size + " conforms");
      }
    } finally {
      for (ChildProcess rank : ranks) {
        rank.close();
      }
    }
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({"shm, 4", "shm, 5", "shm, 6", "shm, 7", "shm, 8", "tcp, 2", "tcp, 8"})
  void conformsAtTheOtherSizes(String transport, int size)
      throws IOException, InterruptedException {
    conforms(transport, size, Effort.QUICK);
  }
}
