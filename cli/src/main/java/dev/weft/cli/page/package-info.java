/**
 * Draws the report on a job's dumps as one HTML page, which has no script and loads nothing. It
 * uses {@code analysis} and {@code dump}.
 */
package dev.weft.cli.page;
