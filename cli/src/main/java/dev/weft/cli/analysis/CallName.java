package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.RecordedCall;

/**
 * Identifies a call in a report.
 *
 * @param operation with its peers, as in {@code send 0->1}
 * @param sequence its number among the group's collectives, or one rank's sends and receives
 */
public record CallName(
    String group, String description, String operation, boolean isP2p, long sequence) {

  static CallName of(RecordedCall call, long sequence) {
    return new CallName(
        call.group(),
        call.caller().groupDescription(),
        call.signature().title(),
        call.signature().isP2p(),
        sequence);
  }

  /** As in "all_reduce #9 of group 2 (dp)". */
  @Override
  public String toString() {
    return operation + " #" + sequence + " of " + TracePhrases.group(group, description);
  }
}
