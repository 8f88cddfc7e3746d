/** Writes files whole or not at all. */
package dev.weft.internal.io;
