package dev.weft.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.DType;
import dev.weft.cli.Cli;
import dev.weft.cli.launch.Executables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PerfCommandTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          all-redux                      | choose from all-reduce, reduce-scatter
          all-reduce --frobnicate        | --frobnicate
          all-reduce -d f4e2m1           | unknown type 'f4e2m1'
          all-reduce -o mulsum           | unknown operator 'mulsum'
          all-reduce -d int32 -o avg     | -d int32 has no -o avg
          all-reduce -b 12Q              | -b is '12Q'
          all-reduce -b 1.5              | -b is '1.5'
          all-reduce -e 1,024            | -e is '1,024'
          all-reduce -e 99999999999999G  | give a size
          all-reduce -b 2M -e 1M         | -b 2M is above -e 1M
          all-reduce -i 0                | -i 0
          all-reduce -f 0                | -f is 0
          all-reduce -n 0                | -n is 0
          all-reduce -a 4                | give 0 to 3
          all-reduce -g 8                | use -np
          all-reduce --memory disk       | choose from arena, private, heap
          all-reduce --memory heap -b 1T | a Java array
          all-reduce -N 0 --json         | never ends
          all-reduce -J /no/such/a.json  | -J cannot write
          broadcast -r 2                 | give a rank from 0 to 1
          broadcast -r first             | -r is 'first'
          """)
  void badInputExitsWithTwoBeforeAnyRankStarts(String arguments, String message) {
    Cli result = Cli.run(("perf -np 2 " + arguments).split(" ", -1));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).contains(message);
  }

  @Test
  void theHelpGivesTheFormulas() {
    assertThat(Cli.run("perf", "--help").out())
        .contains("algbw = size / time", "busbw = algbw * 2(N-1)/N", "busbw = algbw * (N-1)/N");
  }

  @Test
  void namesAndSizesAreTakenAsPeopleTypeThem() {
    PerfPlan plan = Plans.of("AllToAllV -b 1.5k -e 2MiB -d BF16,float32,bfloat16,Float16");
    assertThat(plan.collective()).isEqualTo(Collective.ALL_TO_ALL_V);
    assertThat(plan.sizes().all()).containsExactly(1536L, 1536L + (1 << 20));
    assertThat(plan.types()).containsExactly(DType.BF16, DType.F32, DType.BF16, DType.F16);
    assertThat(Plans.of("all_reduce_perf -b 0 -e 5 -f 2").sizes().all())
        .containsExactly(0L, 1L, 2L, 4L);
    assertThat(Plans.of("sendrecv -b 1G").sizes().all()).containsExactly(1L << 30);
  }

  @Test
  void twoProcessesPrintOnlyJsonOnStdout(@TempDir Path folder) {
    Path file = folder.resolve("out.json");
    Cli result =
        Cli.fork(
            Map.of(), "perf", "all-reduce", "-np", "2", "-e", "8", "--json", "-J", file.toString());
    assertRows(result, 8L);
    assertThat(file).hasContent(result.out());
  }

  @Test
  void aHalfSetEnvironmentIsBadInput() {
    Cli result = Cli.fork(Map.of("WEFT_RANK", "1"), "perf", "barrier");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("WEFT_WORLD_SIZE").doesNotContain("\tat ");
  }

  @Tag("system")
  @Test
  void underMpirunEachProcessIsOneRank() {
    assumeTrue(Executables.exists("mpirun"), "mpirun is not installed");
    List<String> command = new ArrayList<>(List.of("mpirun", "-np", "2"));
    command.addAll(Cli.command("perf all-reduce -b 8 -e 8K -f 32 -n 2 -w 1 --json".split(" ", -1)));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("OMPI_ALLOW_RUN_AS_ROOT", "1");
    builder.environment().put("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    builder.environment().put("OMPI_MCA_rmaps_base_oversubscribe", "1");
    builder.environment().put("OMPI_MCA_hwloc_base_binding_policy", "none");
    builder.environment().put("OMPI_MCA_oob_tcp_if_include", "lo");
    assertRows(Cli.finish(builder), 8L, 256L, 8192L);
  }

  private static void assertRows(Cli result, Object... sizes) {
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).containsPattern("\"ranks\" ?: 2");
    List<Map<?, ?>> rows = PerfRankTest.rows(result);
    assertThat(rows).<Object>map(row -> row.get("bytes")).containsExactly(sizes);
    assertThat(rows).allMatch(row -> row.get("wrong").equals(0L));
  }
}
