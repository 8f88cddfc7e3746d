/**
 * The subcommands of {@code weft trace}. They hold only options and output, and leave the work to
 * {@code dump}, {@code analysis} and {@code page}. They also use {@code console}.
 */
package dev.weft.cli.trace;
