package dev.weft.cli.launch;

import java.util.function.Consumer;

/** Counts failed ranks against {@code --max-failures}, and tells the user of each. */
final class FailureCount {
  private final int tolerated;
  private final Consumer<String> say;
  private int failures;

  FailureCount(int tolerated, Consumer<String> say) {
    this.tolerated = tolerated;
    this.say = say;
  }

  /** Returns whether this exit ends the job. {@code who} is a phrase such as "rank 3". */
  boolean exited(String who, int status) {
    String how =
        switch (status - 128) {
          case 6 -> " (SIGABRT)";
          case 9 -> " (SIGKILL, which the kernel also sends when memory runs out)";
          case 11 -> " (SIGSEGV)";
          case 15 -> " (SIGTERM)";
          default -> "";
        };
    return status != 0 && failed(1, who + " exited with status " + status + how);
  }

  /** Returns whether the loss of this many more ranks ends the job. */
  boolean failed(int ranks, String description) {
    failures += ranks;
    boolean fatal = failures > tolerated;
    say.accept(description + (fatal ? "; ending the job" : "; the others go on"));
    return fatal;
  }
}
