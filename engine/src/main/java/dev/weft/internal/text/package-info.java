/** Users' text in messages, tables and printed commands. */
package dev.weft.internal.text;
