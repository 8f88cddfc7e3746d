/**
 * Finds the faults in a job's dumps, and presents them as a report or a timeline. {@code JobCalls}
 * arranges the calls by rank and by group. {@code CollectiveCheck} and {@code MessageCheck} find
 * the mismatches, and a {@code Stall} for each call that has not ended. {@code RootCauses} tells
 * causes from consequences. Of the command's packages, it uses only {@code dump}.
 */
package dev.weft.cli.analysis;
