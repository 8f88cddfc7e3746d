package dev.weft.cli.page;

import dev.weft.cli.analysis.TraceReport;
import dev.weft.cli.dump.UserFrames;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.StackFrame;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Shows each distinct stack once, with its ranks: the culprits' first, and then the rarest. */
final class StackGroups {
  private static final int MOST_UNFOLDED = 6;
  private static final int MOST_UNFOLDED_FRAMES = 6;

  private record Place(List<StackFrame> frames, boolean isOfLastCall) {}

  private final TraceReport report;
  private final Html html;
  private final Set<Integer> culprits;

  StackGroups(TraceReport report, Html html) {
    this.report = report;
    this.html = html;
    this.culprits = Set.copyOf(report.culprits());
  }

  void draw() {
    Map<Place, List<Integer>> ranks = new LinkedHashMap<>();
    List<Integer> without = new ArrayList<>();
    for (Dump dump : report.dumps().dumps()) {
      Place place = place(dump);
      (place.frames().isEmpty() ? without : ranks.computeIfAbsent(place, _ -> new ArrayList<>()))
          .add(dump.rank());
    }
    if (ranks.isEmpty()) {
      html.add("p", "The dumps hold no stacks.", "class", "legend");
      return;
    }
    String absent =
        without.isEmpty() ? "" : " None is known for " + Labels.ranks(without, 60) + ".";
    html.add(
        "p", "Where each rank was, or made the call that it waits in." + absent, "class", "legend");
    List<Map.Entry<Place, List<Integer>>> stacks = new ArrayList<>(ranks.entrySet());
    stacks.sort(
        Comparator.comparing(
                (Map.Entry<Place, List<Integer>> stack) -> blamed(stack.getValue()).isEmpty())
            .thenComparing(stack -> stack.getValue().size()));
    stacks.stream().limit(MOST_UNFOLDED).forEach(stack -> card(stack.getKey(), stack.getValue()));
    if (stacks.size() > MOST_UNFOLDED) {
      html.openFolded(Labels.count(stacks.size() - MOST_UNFOLDED, "more stack"));
      stacks.stream().skip(MOST_UNFOLDED).forEach(stack -> card(stack.getKey(), stack.getValue()));
      html.close();
    }
  }

  /** PyTorch records no current stack, so its last call is the best hint at where a rank went. */
  private Place place(Dump dump) {
    List<StackFrame> frames = report.stackOf(dump.rank());
    return frames.isEmpty() && !dump.calls().isEmpty()
        ? new Place(UserFrames.of(dump.calls().getLast().frames()), true)
        : new Place(UserFrames.of(frames), false);
  }

  private List<Integer> blamed(List<Integer> ranks) {
    return ranks.stream().filter(culprits::contains).toList();
  }

  private void card(Place place, List<Integer> ranks) {
    List<StackFrame> frames = place.frames();
    List<Integer> blamed = blamed(ranks);
    html.open("article", "class", blamed.isEmpty() ? "card stack" : "card stack origin");
    html.open("div")
        .add("h3", Labels.capital(Labels.ranks(ranks, 48)), "title", Labels.ranks(ranks));
    String share = ranks.size() + " of " + Labels.count(report.dumps().worldSize(), "rank");
    if (!blamed.isEmpty()) {
      share +=
          blamed.size() == ranks.size()
              ? ", at fault"
              : ", with " + Labels.ranks(blamed, 30) + " at fault";
    }
    html.add(
        "p", share + (place.isOfLastCall() ? ". Last seen in this call." : ""), "class", "state");
    String percent = 100L * ranks.size() / report.dumps().worldSize() + "%";
    html.add("div", "", "class", "share", "style", "--share:" + percent).close();
    html.open("div");
    int unfolded = frames.size() <= MOST_UNFOLDED_FRAMES + 1 ? frames.size() : MOST_UNFOLDED_FRAMES;
    frames.subList(0, unfolded).forEach(this::frame);
    if (unfolded < frames.size()) {
      html.openFolded((frames.size() - unfolded) + " outer frames");
      frames.subList(unfolded, frames.size()).forEach(this::frame);
      html.close();
    }
    html.close().close();
  }

  private void frame(StackFrame frame) {
    html.open("p", "class", UserFrames.isLibrary(frame) ? "frame library" : "frame")
        .text(frame.name() + " ")
        .add("span", frame.file() + ":" + frame.line())
        .close();
  }
}
