/**
 * Finds the fault in a job's dumps, and presents it as a report or a timeline. {@code Analyzer}
 * runs the checks on each group, each check returns {@code TraceFinding}s with a {@code Verdict},
 * and the finding that explains the others is reported. Of the command's packages, it uses only
 * {@code dump}.
 */
package dev.weft.cli.analysis;
