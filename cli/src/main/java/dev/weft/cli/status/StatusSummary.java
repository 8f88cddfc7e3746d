package dev.weft.cli.status;

import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Says in a few sentences, at any size of job, what holds it up. */
final class StatusSummary {
  private static final int MOST_FAILURES = 3;

  private final JobStatus status;
  private final List<String> sentences = new ArrayList<>();

  private StatusSummary(JobStatus status) {
    this.status = status;
  }

  static List<String> of(JobStatus status) {
    if (status.hasEnded()) {
      return List.of("The job has ended.");
    }
    StatusSummary summary = new StatusSummary(status);
    summary.addCauses();
    summary.addWaits();
    if (summary.sentences.isEmpty()) {
      summary.sentences.add("No rank holds the job up.");
    }
    summary.add("No longer in any group", summary.ranks(line -> !line.inGroup()), "");
    return summary.sentences;
  }

  private void addCauses() {
    addMissed(RankState.DEAD, "Dead");
    addMissed(RankState.STOPPED, "Stopped or paused");
    addMissed(RankState.UNREACHABLE, "Unreachable");
    add("Ended", ranks(line -> line.state() == RankState.ENDED && line.inGroup()), "");
    Set<String> places = new TreeSet<>();
    status.late().forEach(rank -> places.add(status.lines().get(rank).location()));
    boolean onePlace = places.size() == 1 && !places.contains("");
    add("Late", status.late(), onePlace ? ", at " + places.iterator().next() : "");
    add("Awaited, but in other calls", status.busy(), "");
    add(
        "Waiting for each other",
        status.deadlocked(),
        ". Check the order of their calls, and the links between them");
    status.failures().entrySet().stream()
        .limit(MOST_FAILURES)
        .forEach(
            failure ->
                sentences.add(
                    "A group has failed on "
                        + MessageFormats.ranks(failure.getValue(), 3)
                        + ": "
                        + failure.getKey()
                        + "."));
  }

  private void addWaits() {
    List<Integer> waiting = ranks(line -> line.state() == RankState.WAITING);
    if (!waiting.isEmpty()) {
      long longest =
          waiting.stream().mapToLong(r -> status.lines().get(r).nanos()).max().orElseThrow();
      sentences.add(
          "Waiting: "
              + MessageFormats.ranks(waiting, 3)
              + (waiting.size() > 1 ? ", for up to " : ", for ")
              + StatusTable.time(longest)
              + ".");
    }
  }

  private void addMissed(RankState state, String heading) {
    add(heading, ranks(line -> line.isMissed() && line.state() == state), "");
  }

  private void add(String heading, Collection<Integer> ranks, String rest) {
    if (ranks.isEmpty()) {
      return;
    }
    Set<String> hosts = new TreeSet<>();
    ranks.forEach(rank -> hosts.add(status.lines().get(rank).answer().host()));
    String where = hosts.size() > 2 ? hosts.size() + " hosts" : String.join(" and ", hosts);
    sentences.add(heading + ": " + MessageFormats.ranks(ranks, 3) + " on " + where + rest + ".");
  }

  private List<Integer> ranks(Predicate<RankLine> which) {
    return status.lines().stream().filter(which).map(RankLine::rank).toList();
  }
}
