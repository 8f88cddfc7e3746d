package dev.weft.internal.metrics;

/** Why a group failed. Each cause has its own type of exception. */
public enum FailureCause {
  ABORTED,
  MISMATCH,
  PEER_LOST,
  TIMEOUT
}
