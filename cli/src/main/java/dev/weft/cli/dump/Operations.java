package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.RecordedArguments;
import java.util.List;

/** What the end of a collective on one rank proves about the other members. */
public final class Operations {
  /** A rank may get so many calls ahead of a peer through buffered messages. */
  public static final int MOST_CALLS_AHEAD = 64;

  private static final List<String> NEED_ALL =
      List.of("all_reduce", "allreduce", "all_gather", "reduce_scatter");

  private Operations() {}

  /**
   * Whether no member can finish the call before every other has started it. The root of a
   * broadcast can, and so can any rank that has nothing to receive.
   */
  public static boolean needsEveryMember(RecordedArguments call) {
    String operation = call.operation();
    boolean isEmpty = !call.outputSizes().isEmpty() && call.outputElements() == 0;
    return operation.endsWith("barrier")
        || (NEED_ALL.stream().anyMatch(operation::contains) && !isEmpty);
  }
}
