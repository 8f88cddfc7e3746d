package dev.weft.cli.analysis;

/** How far one member has come with one collective. */
public enum CallProgress {
  FINISHED,
  RUNNING,
  QUEUED,
  FAILED,
  NOT_MADE,
  UNKNOWN,
  NO_DUMP
}
