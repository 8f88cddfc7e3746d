package dev.weft.jmh.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.within;

import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CompareTest {
  private final Samples samples = new Samples();
  private final Comparison arena =
      (Comparison)
          new Cases(EnumSet.of(Library.OPEN_MPI, Library.MPICH), List.of()).all().getFirst();

  @Test
  void theBestPeerIsTakenPerSizeAndRatiosMeetInAGeometricMean() throws IOException {
    record(arena.weft(), 1, 1, 10, 10, 10, 10);
    record(arena.peers().get(0), 2, 0.9, 10, 99, 40, 99);
    record(arena.peers().get(1), 3, 3, 99, 20, 99, 20);
    List<Target> targets = arena.targets(samples);
    assertThat(targets.getFirst().value()).isCloseTo(2, within(1e-9));
    assertThat(targets).map(Target::verdict).containsExactly("met", "met", "NOT MET");
    ComparisonReport report =
        new ComparisonReport(List.of(arena), samples, 1, List.of(), List.of());
    assertThat(report.text()).containsPattern("16 MiB .* 4\\.00\n");
    assertThat(Json.parse(report.json(), "report")).isInstanceOf(Map.class);
    assertThat(Chart.of(List.of(arena), samples)).contains(">4.00<").doesNotContain("NaN");
  }

  @Test
  void noTargetIsMetWhileAPeerIsMissing() {
    record(arena.weft(), 1, 1, 1, 1, 1, 1);
    record(arena.peers().get(0), 9, 9, 9, 9, 9, 9);
    assertThat(arena.targets(samples)).map(Target::verdict).containsOnly("not measured");
  }

  @Test
  void aShareIsTakenAgainstTheFewestBytesOnTheBusiestLink() {
    Options options =
        new Options(List.of("hosts-4x1,hosts-2x2,delay-20", "--peers=none"), Path.of(""));
    // The MiB of all-reduce, all-gather, reduce-scatter, broadcast and all-to-all, or of 8 B first.
    double[][] fewest = {{24, 12, 12, 16, 12}, {16, 8, 8, 16, 16}, {0, 16}};
    for (int k = 0; k < fewest.length; k++) {
      LinkCase link = (LinkCase) options.selectedCases().get(k);
      for (int task = 0; task < fewest[k].length; task++) {
        double micros = 2 * (fewest[k][task] * Task.MIB / 125 + (k == 2 ? 20_000 : 0));
        samples.add(
            link.weft(), "result " + link.tasks().get(task).text() + " wrong=0 us=" + micros);
      }
      assertThat(link.table(samples).stream().skip(1)).allMatch(row -> row.endsWith(" 0.50"));
      assertThat(link.targets(samples))
          .map(Target::verdict)
          .containsExactly("NOT MET", "not measured");
    }
  }

  @Test
  void aNarrowTypeIsHeldAgainstF32WithTheSameSizeAndOperator() {
    Case narrow = NarrowCase.everything(NarrowCase.SIZES);
    narrow
        .work()
        .forEach(
            (setup, tasks) -> {
              for (Task task : tasks) {
                double single = task.bytes() * task.op().length();
                double micros = task.type().equals("f16") ? 2 * single : single;
                samples.add(setup, "result " + task.text() + " wrong=0 us=" + micros);
              }
            });
    assertThat(narrow.table(samples).stream().skip(1))
        .hasSize(10)
        .allMatch(row -> row.matches(".* 1\\.00 +2\\.00 +1\\.00 +1\\.00"));
    assertThat(narrow.targets(samples))
        .map(Target::verdict)
        .containsExactly("met", "met", "met", "NOT MET");
  }

  @Test
  void roundsGiveAMedianAndASpreadAndWrongResultsGiveNothing() {
    for (double micros : new double[] {30, 8, 11, 9}) {
      record(arena.weft(), micros);
    }
    assertThatIllegalStateException()
        .isThrownBy(() -> samples.add(arena.weft(), "result all-reduce:f32:8 wrong=1 us=1"));
    assertThat(samples.micros(arena.weft(), arena.task(8))).isEqualTo(10);
    assertThat(samples.spread(arena.weft(), arena.task(8))).isEqualTo(1.1);
  }

  @Test
  void theSweepFlagsAJumpButNotLinearGrowth() {
    Sweep sweep = new Sweep(List.of(8L, 16L, 24L));
    for (Setup setup : sweep.work().keySet()) {
      samples.add(setup, "result all-reduce:f32:8 wrong=0 rise=1");
      samples.add(setup, "result all-reduce:f32:16 wrong=0 rise=2");
      samples.add(setup, "result all-reduce:f32:24 wrong=0 rise=" + (setup.arena() ? 1.5 : 3));
    }
    assertThat(sweep.targets(samples))
        .filteredOn(target -> target.name().endsWith("largest step"))
        .map(Target::value)
        .containsExactly(1.0, 2.0);
  }

  @Test
  void theCheckPassesAfterEachCallAndNotBefore() {
    LocalRanks.of(2)
        .run(
            world -> {
              for (String name :
                  List.of(
                      "all-reduce", "all-gather", "reduce-scatter", "broadcast", "all-to-all")) {
                try (Arena memory = world.newArena()) {
                  Workload work = new Workload(world, new Task(name, "bf16", 40_000), memory);
                  assertThat(work.check()).isPositive();
                  work.timedCall();
                  assertThat(work.check()).isZero();
                }
              }
            });
  }

  @Test
  void onlyTheCaseOfManyCoresGivesEachRankOne() {
    Cases cases = new Cases(EnumSet.of(Library.OPEN_MPI, Library.MPICH), List.of());
    assertThat(cases.onCores(8).setups()).hasSize(3).noneMatch(Setup::sharesCores);
    assertThat(Setup.weft(8, false, true).sharesCores()).isTrue();
    for (String bad : List.of("cores-1", "cores-x", "cores-99999")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> new Options(List.of(bad), Path.of("")).selectedCases())
          .withMessageContaining(bad + " needs a number");
    }
  }

  @Test
  void theBaselineHasItsOwnCasesAndIsNoPeerInOthers() {
    List<Case> cases = new Cases(EnumSet.of(Library.BASELINE), List.of()).all();
    assertThat(cases)
        .filteredOn(
            each -> each.work().keySet().stream().anyMatch(s -> s.library() == Library.BASELINE))
        .map(Case::name)
        .containsExactly("first", "first-4", "arena-baseline", "private-baseline");
  }

  @Test
  void firstCallsAndLaunchAreJudgedAgainstTheBaseline() {
    Case first = new FirstCallsCase("first", 2, true);
    for (Setup setup : first.work().keySet()) {
      boolean weft = setup.library() == Library.WEFT;
      String figures = weft ? "summed_ms=800 us=100" : "summed_ms=600 us=300";
      samples.add(setup, "result all-reduce:f32:4096 wrong=0 " + figures);
    }
    assertThat(first.targets(samples))
        .map(Target::value)
        .containsExactly(3.0, 0.75, Double.NaN, Double.NaN);
  }

  @Test
  void badArgumentsAreNamed() {
    for (String bad : List.of("--rounds=0", "--sizes=7", "--peers=nccl", "--fast", "areno")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> new Options(List.of(bad), Path.of("")).selectedCases())
          .withMessageContaining(bad.substring(bad.indexOf('=') + 1));
    }
  }

  private void record(Setup setup, double... micros) {
    for (int i = 0; i < micros.length; i++) {
      Task task = arena.task(arena.sizes().get(i));
      samples.add(setup, "result " + task.text() + " wrong=0 us=" + micros[i]);
    }
  }
}
