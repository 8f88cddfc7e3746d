/**
 * What every subcommand needs in order to deal with its user: the standard streams, one-line errors
 * with their exit statuses, warnings, and the check that an output is not an input. It uses no
 * other package of the command.
 */
package dev.weft.cli.console;
