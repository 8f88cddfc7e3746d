package dev.weft.cli.analysis;

import java.util.Locale;

/** What is wrong with a job. */
enum Verdict {
  HEALTHY,
  MISSING,
  SIZE_MISMATCH,
  DTYPE_MISMATCH,
  OP_MISMATCH,
  NO_DUMP,
  DEADLOCK,
  UNMATCHED_SEND_RECV,
  ALL_STUCK;

  /** The name in reports. */
  String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
