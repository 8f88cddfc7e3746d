package dev.weft.jmh.compare;

import dev.weft.internal.text.ByteSizes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/** The command line of scripts/compare. */
final class Options {
  static final String USAGE =
      """
      Usage: scripts/compare [OPTIONS] [CASE...]
      Times Weft and the installed peers on the same work, in interleaved rounds.

      Cases: arena (the default), private, tcp, all-gather, reduce-scatter, broadcast,
             all-to-all, ranks-4, ranks-8, half, narrow, cold, sweep, nccl, and between
             network namespaces hosts-4x1, hosts-2x2, delay-1, delay-20, loss; or all.
             cores-N, which all leaves out, has N ranks with a core each.
             first and first-4 time a job's first calls. If BASELINE_HOME names another
             checkout of Weft, they compare with it, as do arena-baseline and private-baseline.

        --rounds N     rounds (default: 5; the sweep takes part in the first 3)
        --peers LIST   of openmpi, mpich, gloo and baseline, or none (default: those installed)
        --sizes LIST   such as 8,64K,16M, in place of each case's own
        --millis N     how long each size is timed in a round (default: 100)
        --out FOLDER   for compare.json and compare.svg (default: target/compare)
        --found        only say which peers there are

      Open MPI is found on the PATH or in OPENMPI_HOME, MPICH on the PATH or in MPICH_HOME, and
      Gloo in python3 or GLOO_PYTHON if that has PyTorch. The case nccl is skipped without two GPUs.
      Exit status: 0 every run succeeded, 1 one failed or gave wrong results, 2 bad usage.
      """;

  private static final String CORES = "cores-";
  private static final long LARGEST = 4096 * Task.MIB;

  final List<String> cases = new ArrayList<>();
  final Set<Library> peers = EnumSet.complementOf(EnumSet.of(Library.WEFT));
  final List<Long> sizes = new ArrayList<>();
  int rounds = 5;
  int millis = 100;
  Path out;

  Options(List<String> args, Path defaultOut) {
    out = defaultOut;
    peers.removeIf(peer -> Runner.programOf(peer).isEmpty());
    for (Iterator<String> words = args.iterator(); words.hasNext(); ) {
      String[] word = words.next().split("=", 2);
      if (!word[0].startsWith("-")) {
        cases.addAll(list(word[0]));
      } else {
        set(word[0], word.length == 2 ? word[1] : words.hasNext() ? words.next() : "");
      }
    }
    if (cases.isEmpty()) {
      cases.add("arena");
    }
  }

  List<Case> selectedCases() {
    Cases catalogue = new Cases(peers, sizes);
    List<Case> all = new ArrayList<>(catalogue.all());
    cases.stream()
        .filter(name -> name.startsWith(CORES))
        .distinct()
        .forEach(name -> all.add(catalogue.onCores(cores(name))));
    List<String> names =
        Stream.concat(all.stream().map(Case::name), Stream.of(GpuCase.NAME)).toList();
    for (String name : cases) {
      if (!name.equals("all") && !names.contains(name)) {
        throw new IllegalArgumentException(
            "unknown case '"
                + name
                + "'; choose from "
                + String.join(", ", names)
                + ", cores-N, all");
      }
    }
    List<Case> selected = new ArrayList<>(all);
    selected.removeIf(each -> !isSelected(each.name()) || !canRun(each));
    if (isSelected(GpuCase.NAME)) {
      selected.add(GpuCase.onThisHost(sizes));
    }
    return selected;
  }

  private boolean isSelected(String name) {
    return cases.contains("all") || cases.contains(name);
  }

  /** A case that this machine cannot run is refused if it was named, and otherwise left out. */
  private boolean canRun(Case each) {
    if (!(each instanceof LinkCase) || ShapedNetwork.obstacle().isEmpty()) {
      return true;
    }
    String problem = "the case " + each.name() + " needs " + ShapedNetwork.obstacle();
    if (cases.contains(each.name())) {
      throw new IllegalArgumentException(problem);
    }
    System.err.println("compare: " + problem + ", and is left out");
    return false;
  }

  private void set(String flag, String value) {
    switch (flag) {
      case "--rounds" -> rounds = positive(flag, value);
      case "--millis" -> millis = positive(flag, value);
      case "--sizes" -> list(value).forEach(size -> sizes.add(size(size)));
      case "--out" -> out = Path.of(value);
      case "--peers" -> {
        peers.clear();
        list(value).stream().filter(key -> !key.equals("none")).forEach(k -> peers.add(peer(k)));
      }
      default -> throw new IllegalArgumentException("unknown option " + flag + "; see --help");
    }
  }

  private static List<String> list(String text) {
    return List.of(text.toLowerCase(Locale.ROOT).split(" *, *", -1));
  }

  private static int positive(String flag, String value) {
    if (!value.matches("[1-9]\\d{0,5}")) {
      throw new IllegalArgumentException(flag + " is '" + value + "'; give a number above 0");
    }
    return Integer.parseInt(value);
  }

  private static int cores(String name) {
    int most = Runtime.getRuntime().availableProcessors();
    String number = name.substring(CORES.length());
    int ranks = number.matches("[1-9]\\d{0,5}") ? Integer.parseInt(number) : 0;
    if (ranks < 2 || ranks > most) {
      throw new IllegalArgumentException(
          "the case " + name + " needs a number from 2 to this machine's CPUs, which are " + most);
    }
    return ranks;
  }

  private static long size(String text) {
    long bytes = ByteSizes.parse(text, LARGEST).orElse(0);
    if (bytes > 0 && bytes % 8 == 0) {
      return bytes;
    }
    throw new IllegalArgumentException(
        "--sizes has '" + text + "'; give multiples of 8 bytes up to 4G, such as 8,64K,16M");
  }

  private static Library peer(String key) {
    for (Library peer : Library.values()) {
      if (peer.key.equals(key) && !Runner.programOf(peer).isEmpty()) {
        return peer;
      }
    }
    throw new IllegalArgumentException(
        "the peer '" + key + "' is unknown or not installed; --help says where each is looked for");
  }
}
