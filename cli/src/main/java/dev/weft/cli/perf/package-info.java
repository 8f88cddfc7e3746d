/**
 * {@code weft perf}, which times and checks a collective through the engine's public API, with the
 * flags and the table of nccl-tests. It uses {@code launch} and {@code console}.
 */
package dev.weft.cli.perf;
