/** Formats and escapes the text of messages. It uses no other package. */
package dev.weft.internal.text;
