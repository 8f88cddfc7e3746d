/** Writes files whole or not at all. */
package dev.weft.io;
