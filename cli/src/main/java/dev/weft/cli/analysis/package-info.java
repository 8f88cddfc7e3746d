/** Finds the fault in a job's dumps, and presents it. */
package dev.weft.cli.analysis;
