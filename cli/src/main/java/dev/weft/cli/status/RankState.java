package dev.weft.cli.status;

import java.util.Locale;

/** What a rank is doing. The states that most need a look come first. */
enum RankState {
  DEAD,
  STOPPED,
  UNREACHABLE,
  ENDED,
  LATE,
  FAILED,
  SHRINKING,
  WAITING,
  COMPUTING,
  RUNNING,
  LEFT;

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** Whether the rank does not answer, and is not known to have left in good order. */
  boolean isLost() {
    return this == DEAD || this == STOPPED || this == UNREACHABLE || this == ENDED;
  }
}
