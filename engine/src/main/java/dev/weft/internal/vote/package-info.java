/**
 * How ranks find out whether all of them offer a call to NCCL. A rank declines by simply running
 * the call in the usual way, so that calls on host memory do nothing for a vote. Nothing here knows
 * of a GPU.
 *
 * <p>It may use {@code transport}, {@code control} and {@code net}.
 */
package dev.weft.internal.vote;
