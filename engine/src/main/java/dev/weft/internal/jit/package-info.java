/**
 * Gets code compiled ahead of its use, decides who waits for that, and tells waiting threads when
 * to poll sparingly. The owner of a task judges when its own work has made it worth requesting.
 *
 * <p>It uses no other package of Weft.
 */
package dev.weft.internal.jit;
