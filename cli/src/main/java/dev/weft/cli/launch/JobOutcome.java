package dev.weft.cli.launch;

import dev.weft.cli.console.Errors;

/** How a job ended, as far as its launcher can tell. */
enum JobOutcome {
  SUCCEEDED(0, 0),
  FAILED(Errors.FAULT, Errors.FAULT),
  /** It failed, and a rank exited with the status by which Weft's commands refuse their input. */
  REFUSED(Errors.FAULT, Errors.TROUBLE);

  /** The command's exit status if the ranks ran the user's program. */
  final int ofProgram;

  /** The command's exit status if the ranks ran one of Weft's commands. */
  final int ofOwnRanks;

  JobOutcome(int ofProgram, int ofOwnRanks) {
    this.ofProgram = ofProgram;
    this.ofOwnRanks = ofOwnRanks;
  }
}
