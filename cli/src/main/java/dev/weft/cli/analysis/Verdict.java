package dev.weft.cli.analysis;

import java.util.Locale;

/** What is wrong with a job. */
public enum Verdict {
  HEALTHY,
  MISSING,
  SIZE_MISMATCH,
  DTYPE_MISMATCH,
  OP_MISMATCH,
  NO_DUMP,
  DEADLOCK,
  UNMATCHED_SEND_RECV,
  DEVICE_STUCK,
  ALL_STUCK;

  /** The name in reports. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
