/**
 * Memory that the processes of one host can share, and cheap operations on segments.
 *
 * <p>A {@link dev.weft.internal.memory.SharedArena} allocates from <em>regions</em>. Each region is
 * an unnamed file in memory, which a peer finds by its <em>handle</em> and maps as a <em>view</em>.
 * After a failed call, the owner <em>cuts off</em> a buffer: it moves the buffer to fresh pages, so
 * that a peer that still writes to its old view changes nothing.
 *
 * <p>It may use {@code os}.
 */
package dev.weft.internal.memory;
