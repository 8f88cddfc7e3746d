package dev.weft.cli.perf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.weft.Group;
import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PerfRankTest {
  private static final String ONCE = " -n 1 -w 0 --json";

  @ParameterizedTest
  @EnumSource
  void everyCollectiveIsRightFromEveryRoot(Collective collective) throws Exception {
    Cli result = run(3, collective.label() + " -b 8 -e 80000 -f 100 -r all -u 1" + ONCE, g -> g);
    assertThat(result.status()).as(result.out()).isZero();
    int expected = collective == Collective.BARRIER ? 1 : collective.hasRoot() ? 9 : 3;
    assertThat(rows(result)).hasSize(expected).allMatch(row -> row.get("wrong").equals(0L));
  }

  @Test
  void sumsAndProductsStayExactOnManyRanks() throws Exception {
    Cli result = run(9, "all-reduce -e 1K -d bf16 -o sum,prod,avg --memory private" + ONCE, g -> g);
    assertThat(rows(result)).hasSize(3).allMatch(row -> row.get("wrong").equals(0L));
  }

  @ParameterizedTest
  @CsvSource({"1, arena", "3, heap"})
  void everyTypeAndOperatorIsRight(int ranks, String memory) throws Exception {
    Cli result = run(ranks, "all-reduce -e 1K -d all -o all --memory " + memory + ONCE, g -> g);
    assertThat(rows(result)).hasSize(95).allMatch(row -> row.get("wrong").equals(0L));
  }

  @Test
  void oneFlippedBitOnOneRankFailsTheTest() throws Exception {
    UnaryOperator<Group> flipsLastByte =
        group ->
            proxy(
                (self, method, args) -> {
                  Object result = method.invoke(group, args);
                  if (group.rank() == 1 && method.getName().equals("allGather")) {
                    MemorySegment out = (MemorySegment) args[1];
                    long last = out.byteSize() - 1;
                    out.set(JAVA_BYTE, last, (byte) (out.get(JAVA_BYTE, last) ^ 1));
                  }
                  return result;
                });
    Cli result = run(2, "all-gather -e 100K" + ONCE, flipsLastByte);
    assertThat(result.status()).isEqualTo(1);
    assertThat(rows(result).getFirst().get("wrong")).isEqualTo(2L);
    assertThat(result.err()).contains("wrong results");
  }

  @Test
  void aCallThatDoesNothingIsWrongInEveryElement() throws Exception {
    UnaryOperator<Group> skips =
        group ->
            proxy(
                (self, method, args) ->
                    method.getName().equals("allReduce") && args.length == 4
                        ? null
                        : method.invoke(group, args));
    Cli result = run(2, "all-reduce -e 40000 -n 1 -w 0", skips);
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out()).containsPattern(" 20000 .* 20000\n").contains("values : 2 FAILED");
  }

  @ParameterizedTest
  @CsvSource({"all-reduce, 1000, 250, 1.5", "all-gather, 960, 60, 0.75", "reduce, 1000, 250, 1"})
  void sizesAndBandwidthsFollowNcclTests(String name, long bytes, long count, double factor)
      throws Exception {
    Map<?, ?> row = rows(run(4, name + " -e 1000 -m 2 -z 3 -a 3" + ONCE, g -> g)).getFirst();
    assertThat(List.of(row.get("bytes"), row.get("count"))).isEqualTo(List.of(bytes, count));
    double expected = bytes / ((Number) row.get("time_us")).doubleValue() / 1e3 * factor;
    assertThat(((Number) row.get("busbw_gbs")).doubleValue())
        .isCloseTo(expected, withinPercentage(0.001));
  }

  @Test
  void theTableHasNcclTestsColumns() throws Exception {
    Cli result = run(2, "all-to-all -e 64 -d half -c 0 -n 1 -w 0", g -> g);
    assertThat(result.out())
        .contains(
            "#       size         count      type   redop    root     time   algbw   busbw  #wrong"
                + "     time   algbw   busbw  #wrong\n");
    assertThat(result.out().lines().filter(line -> !line.startsWith("#")))
        .singleElement()
        .asString()
        .matches(" {10}64 {12}16 {6}half {4}none {6}-1( +[\\d.]+){3}( +N/A){5}");
    assertThat(
            List.of(
                PerfReport.fit(9.876, 7), PerfReport.fit(12345.67, 7), PerfReport.fit(123456.7, 7)))
        .containsExactly("9.88", "12345.7", "123457");
  }

  private static Group proxy(InvocationHandler handler) {
    return (Group)
        Proxy.newProxyInstance(Group.class.getClassLoader(), new Class<?>[] {Group.class}, handler);
  }

  private static Cli run(int ranks, String arguments, UnaryOperator<Group> wrap) throws Exception {
    PerfPlan plan = PerfPlan.decode(Plans.of(arguments).encode());
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    List<Integer> statuses =
        LocalRanks.of(ranks)
            .call(
                world ->
                    PerfRank.run(
                        plan, wrap.apply(world), new PrintWriter(out), new PrintWriter(err)));
    assertThat(statuses).containsOnly(statuses.getFirst());
    return new Cli(statuses.getFirst(), out.toString(), err.toString());
  }

  static List<Map<?, ?>> rows(Cli result) {
    List<?> rows = (List<?>) ((Map<?, ?>) Json.parse(result.out(), "stdout")).get("rows");
    return rows.stream().<Map<?, ?>>map(row -> (Map<?, ?>) row).toList();
  }
}
