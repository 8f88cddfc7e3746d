/**
 * Reads JSON into plain maps and lists, and writes them back. {@code JsonFormat} is the one
 * configuration of Jackson, which no other package of the engine uses. This package uses only
 * {@code text}.
 */
package dev.weft.internal.json;
