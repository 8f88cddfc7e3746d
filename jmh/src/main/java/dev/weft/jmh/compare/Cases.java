package dev.weft.jmh.compare;

import static dev.weft.jmh.compare.Target.atLeast;
import static dev.weft.jmh.compare.Target.atMost;
import static dev.weft.jmh.compare.Task.KIB;
import static dev.weft.jmh.compare.Task.MIB;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * Defines every case of {@code scripts/compare}, each with the targets that Weft should meet in it.
 */
final class Cases {
  private static final List<Long> SMALL = List.of(8L, KIB);
  private static final List<Long> LARGE = List.of(64 * KIB, MIB, 16 * MIB, 64 * MIB);
  private static final List<Long> SIX = Stream.concat(SMALL.stream(), LARGE.stream()).toList();
  private static final List<String> COLLECTIVES =
      List.of(Task.ALL_REDUCE, "all-gather", "reduce-scatter", "broadcast", "all-to-all");
  private static final Setup ARENA = Setup.weft(2, false, true);

  private final List<Library> peers;
  private final boolean hasBaseline;
  private final List<Long> chosenSizes;

  /** Sizes that are given replace those of the comparisons and the sweep. */
  Cases(Set<Library> peers, List<Long> chosenSizes) {
    this.peers = peers.stream().filter(peer -> peer != Library.BASELINE).toList();
    this.hasBaseline = peers.contains(Library.BASELINE);
    this.chosenSizes = chosenSizes;
  }

  List<Case> all() {
    List<Case> cases = new ArrayList<>();
    cases.add(allReduce("arena", "arena buffers", ARENA, Cases::arenaGoals));
    cases.add(
        allReduce("private", "own native buffers", Setup.weft(2, false, false), Cases::ownGoals));
    cases.add(allReduce("tcp", "TCP on loopback", Setup.weft(2, true, true), Cases::tcpGoals));
    for (String name : COLLECTIVES.subList(1, COLLECTIVES.size())) {
      String title = name + ", arena buffers";
      cases.add(
          new Comparison(name, title, ARENA, rivals(ARENA), name, sizes(LARGE), largeGoal(1.2)));
    }
    for (int ranks : List.of(4, 8)) {
      Setup weft = Setup.weft(ranks, false, true);
      String title = "all-reduce, " + ranks + " ranks on 2 cores";
      cases.add(
          new Comparison(
              "ranks-" + ranks,
              title,
              weft,
              rivals(weft),
              Task.ALL_REDUCE,
              sizes(LARGE),
              largeGoal(1)));
    }
    List<Task> five = tasks(COLLECTIVES, List.of(16 * MIB));
    cases.add(link("hosts-4x1", new ShapedNetwork(4, 0, 0), 4, five));
    cases.add(link("hosts-2x2", new ShapedNetwork(2, 0, 0), 4, five));
    List<Task> two = tasks(List.of(Task.ALL_REDUCE), List.of(8L, 16 * MIB));
    cases.add(link("delay-1", new ShapedNetwork(2, 1, 0), 2, two));
    cases.add(link("delay-20", new ShapedNetwork(2, 20, 0), 2, two));
    cases.add(link("loss", new ShapedNetwork(2, 1, 1000), 2, two));
    cases.add(NarrowCase.half(sizes(NarrowCase.SIZES)));
    cases.add(NarrowCase.everything(sizes(NarrowCase.SIZES)));
    cases.addAll(List.of(new Cold(), new Sweep(chosenSizes)));
    cases.add(new FirstCallsCase("first", 2, hasBaseline));
    cases.add(new FirstCallsCase("first-4", 4, hasBaseline));
    if (hasBaseline) {
      cases.add(againstBaseline("arena-baseline", "arena buffers", ARENA));
      cases.add(againstBaseline("private-baseline", "own buffers", Setup.weft(2, false, false)));
    }
    return cases;
  }

  private Comparison againstBaseline(String name, String what, Setup weft) {
    return new Comparison(
        name,
        "all-reduce beside the baseline, " + what,
        weft,
        List.of(weft.onBaseline()),
        Task.ALL_REDUCE,
        sizes(SIX),
        (comparison, samples) ->
            List.of(atLeast("mean ratio", comparison.meanRatio(samples, SIX), 1)));
  }

  /** All-reduce with a core for each rank. */
  Comparison onCores(int ranks) {
    List<Setup> rivals =
        peers.stream()
            .map(peer -> new Setup(peer, ranks, peer == Library.GLOO, false, Setup.Mode.CORES))
            .toList();
    return new Comparison(
        "cores-" + ranks,
        "all-reduce, " + ranks + " ranks with a core each",
        new Setup(Library.WEFT, ranks, false, true, Setup.Mode.CORES),
        rivals,
        Task.ALL_REDUCE,
        sizes(SIX),
        largeGoal(1));
  }

  private Comparison allReduce(
      String name, String what, Setup weft, BiFunction<Comparison, Samples, List<Target>> goals) {
    String title = "all-reduce, " + what;
    return new Comparison(name, title, weft, rivals(weft), Task.ALL_REDUCE, sizes(SIX), goals);
  }

  private LinkCase link(String name, ShapedNetwork network, int ranks, List<Task> tasks) {
    List<Setup> rivals =
        Stream.of(Library.OPEN_MPI, Library.GLOO)
            .filter(peers::contains)
            .map(peer -> Setup.between(network, peer, ranks))
            .toList();
    return new LinkCase(name, Setup.between(network, Library.WEFT, ranks), rivals, tasks);
  }

  private List<Task> tasks(List<String> collectives, List<Long> usualSizes) {
    return collectives.stream()
        .flatMap(name -> sizes(usualSizes).stream().map(bytes -> new Task(name, "f32", bytes)))
        .toList();
  }

  private List<Long> sizes(List<Long> usual) {
    return chosenSizes.isEmpty() ? usual : chosenSizes;
  }

  /** MPICH never yields a core, and its transport cannot be forced alike in every build. */
  private List<Setup> rivals(Setup weft) {
    return peers.stream()
        .filter(peer -> peer == Library.OPEN_MPI || weft.ranks() == 2)
        .filter(peer -> peer != Library.MPICH || !weft.tcp())
        .map(peer -> Setup.peer(peer, weft.ranks(), weft.tcp()))
        .toList();
  }

  private static BiFunction<Comparison, Samples, List<Target>> largeGoal(double bound) {
    return (comparison, samples) -> List.of(large(comparison, samples, bound));
  }

  private static Target large(Comparison comparison, Samples samples, double bound) {
    return atLeast("large sizes, mean ratio", comparison.meanRatio(samples, LARGE), bound);
  }

  private static Target small(Comparison comparison, Samples samples) {
    return atLeast("8 B and 1 KiB, lower ratio", comparison.leastRatio(samples, SMALL), 1);
  }

  private static List<Target> arenaGoals(Comparison comparison, Samples samples) {
    return List.of(
        large(comparison, samples, 1.7),
        atLeast("large sizes, lowest ratio", comparison.leastRatio(samples, LARGE), 1),
        small(comparison, samples));
  }

  private static List<Target> ownGoals(Comparison comparison, Samples samples) {
    return List.of(large(comparison, samples, 1), small(comparison, samples));
  }

  private static List<Target> tcpGoals(Comparison comparison, Samples samples) {
    return List.of(
        atLeast(
            "mean ratio to Open MPI",
            comparison.against(Library.OPEN_MPI).meanRatio(samples, SIX),
            1.8),
        atLeast(
            "lowest ratio to Gloo", comparison.against(Library.GLOO).leastRatio(samples, SIX), 1));
  }

  private static final class Cold implements Case {
    private static final Task TASK = Task.allReduce(64 * MIB);

    @Override
    public String name() {
      return "cold";
    }

    @Override
    public String title() {
      return "weft run -np 2, and the job's first all-reduce of 64 MiB";
    }

    @Override
    public Map<Setup, List<Task>> work() {
      Map<Setup, List<Task>> work = new LinkedHashMap<>();
      for (boolean arena : new boolean[] {true, false}) {
        work.put(cold(arena), List.of(TASK));
        work.put(Setup.weft(2, false, arena), List.of(TASK));
      }
      return work;
    }

    @Override
    public List<String> table(Samples samples) {
      return List.of(
          Case.row(List.of("buffers", "connected (ms)", "summed (ms)", "first (us)", "next (us)")),
          row(samples, true),
          row(samples, false));
    }

    @Override
    public List<Target> targets(Samples samples) {
      return List.of(
          atMost("seconds to connect", samples.median(cold(true), TASK, "connected_ms") / 1e3, 1),
          atMost("arena: first call over warm", firstOverWarm(samples, true), 5),
          atMost("private: first call over warm", firstOverWarm(samples, false), 5));
    }

    private static Setup cold(boolean arena) {
      return new Setup(Library.WEFT, 2, false, arena, Setup.Mode.COLD);
    }

    private static String row(Samples samples, boolean arena) {
      List<String> cells = new ArrayList<>(List.of(arena ? "arena" : "private"));
      for (String metric : List.of("connected_ms", "summed_ms", "first_us", Samples.MICROS)) {
        cells.add(Case.number(samples.median(cold(arena), TASK, metric)));
      }
      return Case.row(cells);
    }

    /** The calls that follow the first share their cores with the JIT, so they are not warm. */
    private static double firstOverWarm(Samples samples, boolean arena) {
      return samples.median(cold(arena), TASK, "first_us")
          / samples.micros(Setup.weft(2, false, arena), TASK);
    }
  }
}
