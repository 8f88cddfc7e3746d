/** Reads JSON into plain maps and lists, and writes them back. */
package dev.weft.internal.json;
