/**
 * Starts ranks on this host or through ssh, passes their output on, and ends them. The subcommands
 * {@code run}, {@code perf} and {@code doctor} share it. Of the command's packages, it uses only
 * {@code console}.
 */
package dev.weft.cli.launch;
