package dev.weft.cli.analysis;

import java.util.ArrayList;
import java.util.List;

/** What the checks of the groups have seen, before causes are told from consequences. */
final class Observations {
  /** The first disagreement in each group, and between each two ranks. */
  final List<TraceFinding> mismatches = new ArrayList<>();

  final List<Stall> stalls = new ArrayList<>();

  /** Calls that are unmatched although nobody waits for them. */
  final List<TraceFinding> looseEnds = new ArrayList<>();
}
