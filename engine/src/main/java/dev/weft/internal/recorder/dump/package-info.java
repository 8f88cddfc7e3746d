/**
 * What the recorder and the {@code weft trace} command share: the contents of a dump, how it is
 * written as a pickle and as JSON, the folder for dumps, and the file that requests one. Only the
 * command reads dumps. This package uses {@code config}, {@code io} and {@code json}.
 */
package dev.weft.internal.recorder.dump;
