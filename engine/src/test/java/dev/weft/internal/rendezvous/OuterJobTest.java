package dev.weft.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.Variables;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OuterJobTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          WEFT_COORDINATOR=127.0.0.1:1 WEFT_WORLD_SIZE=4          | WEFT_WORLD_SIZE=4
          WEFT_COORDINATOR=127.0.0.1:1 WEFT_WORLD_SIZE=2          | WEFT_COORDINATOR=127.0.0.1:1
          WEFT_COORDINATOR=127.0.0.1:1                            | WEFT_COORDINATOR=127.0.0.1:1
          WEFT_RANK=0                                             | WEFT_RANK=0
          WEFT_RANK=0 WEFT_WORLD_SIZE=2                           | WEFT_WORLD_SIZE=2
          RANK=0 WORLD_SIZE=2                                     | WORLD_SIZE=2
          WORLD_SIZE=4 NODE_RANK=0                                | WORLD_SIZE=4
          JACCL_COORDINATOR=127.0.0.1:1                           | JACCL_COORDINATOR=127.0.0.1:1
          OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2           | OMPI_COMM_WORLD_SIZE=2
          PMI_RANK=0 PMI_SIZE=3 WEFT_WORLD_SIZE=2                 | PMI_SIZE=3
          SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_NTASKS=2 RANK=8    | SLURM_NTASKS=2
          SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=2    |
          SLURM_PROCID=0 SLURM_NTASKS=2 ENVIRONMENT=BATCH         |
          RANK=0 WORLD_SIZE=1                                     |
          WEFT_WORLD_SIZE=2 WEFT_COORDINATOR=                     |
          WEFT_RANK=0 WEFT_WORLD_SIZE=1 PMI_RANK=1 PMI_SIZE=2     |
          """)
  void aJobOfTwoRanksConflictsWith(String environment, String conflict) {
    assertThat(OuterJob.conflict(variables(environment), 2)).isEqualTo(conflict);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          WEFT_COORDINATOR=a:1 WEFT_WORLD_SIZE=8                  |
          WEFT_COORDINATOR=a:1 WEFT_WORLD_SIZE=4                  | WEFT_WORLD_SIZE=4
          WEFT_RANK=1 WEFT_WORLD_SIZE=8                           | WEFT_WORLD_SIZE=8
          RANK=1 WORLD_SIZE=2                                     |
          RANK=1 WORLD_SIZE=8                                     | WORLD_SIZE=8
          WORLD_SIZE=8                                            |
          WORLD_SIZE=6                                            | WORLD_SIZE=6
          OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2           |
          SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_NTASKS=2           |
          SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_NTASKS=8           | SLURM_NTASKS=8
          """)
  void aJobOfEightRanksOnTwoHostsConflictsWith(String environment, String conflict) {
    assertThat(OuterJob.conflictAcrossHosts(variables(environment), 8, 2)).isEqualTo(conflict);
  }

  private static Variables variables(String environment) {
    Map<String, String> values = new HashMap<>();
    for (String setting : environment.split(" +", -1)) {
      String[] parts = setting.split("=", -1);
      values.put(parts[0], parts[1]);
    }
    return new Variables(values);
  }
}
