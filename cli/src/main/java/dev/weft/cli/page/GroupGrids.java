package dev.weft.cli.page;

import dev.weft.cli.analysis.CallName;
import dev.weft.cli.analysis.CallProgress;
import dev.weft.cli.analysis.Cause;
import dev.weft.cli.analysis.GroupProgress;
import dev.weft.cli.analysis.RankWait;
import dev.weft.cli.analysis.TraceReport;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Shows a card for each group. Those where the faults began come first, and most are folded. */
final class GroupGrids {
  private static final int MOST_UNFOLDED = 6;
  private static final int MOST_MESSAGES = 4;

  private final Html html;
  private final List<GroupProgress> groups;
  private final Map<String, Integer> places = new HashMap<>();
  private final Map<String, List<Cause>> causes = new HashMap<>();
  private final Map<String, List<RankWait>> messages = new HashMap<>();
  private final Set<Integer> culprits;

  GroupGrids(TraceReport report, Html html) {
    this.html = html;
    this.culprits = new HashSet<>(report.culprits());
    for (Cause cause : report.causes()) {
      CallName call = cause.call();
      if (call != null) {
        causes.computeIfAbsent(call.group(), _ -> new ArrayList<>()).add(cause);
      }
    }
    for (RankWait wait : report.waits()) {
      if (wait.call().isP2p()) {
        messages.computeIfAbsent(wait.call().group(), _ -> new ArrayList<>()).add(wait);
      }
    }
    groups = new ArrayList<>(report.groups());
    groups.sort(
        Comparator.comparing((GroupProgress group) -> !causes.containsKey(group.name()))
            .thenComparing(group -> !isStalled(group))
            .thenComparing(group -> group.members().stream().noneMatch(culprits::contains))
            .thenComparing(group -> group.name().length())
            .thenComparing(GroupProgress::name));
    groups.forEach(group -> places.put(group.name(), places.size()));
  }

  /** The id of a group's card, which holds no text from a dump. */
  String anchor(String group) {
    return "group-" + places.getOrDefault(group, 0);
  }

  void draw() {
    if (groups.isEmpty()) {
      html.add("p", "The dumps hold no calls.", "class", "legend");
      return;
    }
    html.open("p", "class", "legend");
    for (CallProgress progress : CallProgress.values()) {
      html.open("span").add("i", "", "class", CallGrid.style(progress));
      html.text(CallGrid.words(progress)).close();
    }
    html.close();
    int unfolded = Math.min(groups.size(), MOST_UNFOLDED);
    cards(groups.subList(0, unfolded));
    Map<String, List<GroupProgress>> stalled = new TreeMap<>();
    Map<String, List<GroupProgress>> others = new TreeMap<>();
    for (GroupProgress group : groups.subList(unfolded, groups.size())) {
      (isStalled(group) ? stalled : others)
          .computeIfAbsent(Labels.description(group.description()), _ -> new ArrayList<>())
          .add(group);
    }
    fold(stalled, "more stalled group", "");
    fold(others, "group", " with no stall");
  }

  private boolean isStalled(GroupProgress group) {
    return group.stalledAt() > 0 || messages.containsKey(group.name());
  }

  /** Groups are folded by description, unless nearly each has its own. */
  private void fold(Map<String, List<GroupProgress>> kinds, String noun, String remark) {
    Map<String, List<GroupProgress>> folds =
        kinds.size() <= MOST_UNFOLDED
            ? kinds
            : Map.of("", kinds.values().stream().flatMap(List::stream).toList());
    folds.forEach(
        (kind, alike) -> {
          html.openFolded(
              Labels.count(alike.size(), noun) + remark + (kind.isEmpty() ? "" : ": " + kind));
          cards(alike);
          html.close();
        });
  }

  private void cards(List<GroupProgress> some) {
    html.open("div", "class", "cards");
    some.forEach(this::card);
    html.close();
  }

  private void card(GroupProgress group) {
    List<Cause> own = causes.getOrDefault(group.name(), List.of());
    html.open(
        "article", "class", own.isEmpty() ? "card" : "card origin", "id", anchor(group.name()));
    html.open("h3").text("Group " + group.name() + " ");
    html.add("small", Labels.description(group.description())).close();
    String size = Labels.count(group.members().size(), "rank");
    String operation = group.operation(group.stalledAt());
    if (group.stalledAt() > 0) {
      size +=
          ", stalled at " + (operation.isEmpty() ? "call" : operation) + " #" + group.stalledAt();
    } else if (isStalled(group)) {
      size += ", stalled in sends and receives";
    } else if (group.last() < group.first()) {
      size += ", no collective recorded";
    }
    html.add("p", size + (own.isEmpty() ? "" : ". A fault begins here."), "class", "state");
    if (group.last() >= group.first()) {
      new CallGrid(group, culprits, own, html).draw();
    }
    List<RankWait> waits = messages.getOrDefault(group.name(), List.of());
    waits.stream().limit(MOST_MESSAGES).forEach(this::message);
    if (waits.size() > MOST_MESSAGES) {
      html.openFolded((waits.size() - MOST_MESSAGES) + " more");
      waits.stream().skip(MOST_MESSAGES).forEach(this::message);
      html.close();
    }
    html.close();
  }

  private void message(RankWait wait) {
    html.open("p", "class", "message")
        .add("i", "", "class", CallGrid.style(CallProgress.RUNNING))
        .text(Labels.capital(Labels.ranks(wait.ranks(), 30)) + ": ")
        .add("code", wait.call().operation() + " #" + wait.call().sequence())
        .text(
            wait.awaited().isEmpty()
                ? " does not end"
                : " waits for " + Labels.ranks(wait.awaited(), 30))
        .close();
  }
}
