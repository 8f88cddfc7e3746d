/**
 * {@code weft run}, which compiles a source file if it is given one, and starts a program as the
 * ranks of a job. It uses {@code launch} and {@code console}.
 */
package dev.weft.cli.run;
