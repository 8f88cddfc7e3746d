/**
 * The entry point of the {@code weft} command. It parses the command line and runs one of the
 * subcommands in the packages below it, none of which uses this package.
 */
package dev.weft.cli;
