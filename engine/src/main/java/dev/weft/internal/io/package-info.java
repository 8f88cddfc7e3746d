/** Writes files whole or not at all. It uses only the JDK. */
package dev.weft.internal.io;
