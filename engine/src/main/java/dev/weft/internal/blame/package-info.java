/**
 * The reasoning that a running job and the analysis of its dumps share: who waits for whom, and who
 * is in the minority. It uses no other package.
 */
package dev.weft.internal.blame;
