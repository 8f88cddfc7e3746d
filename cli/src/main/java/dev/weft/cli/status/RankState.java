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

  /** One that has merely ended is not lost: it may have left just after its peers answered. */
  boolean isLost() {
    return this == DEAD || this == STOPPED || this == UNREACHABLE;
  }
}
