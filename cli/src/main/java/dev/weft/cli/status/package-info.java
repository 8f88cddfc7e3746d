/**
 * {@code weft status}: works out from two surveys of a running job who waits for whom, and prints
 * it. The engine's {@code status} package finds the job and asks its ranks.
 */
package dev.weft.cli.status;
