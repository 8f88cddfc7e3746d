/**
 * Each collective algorithm, written once for all transports, and the table that picks among them.
 * docs/algorithms.md describes them. These words recur:
 *
 * <ul>
 *   <li>A <em>slice</em> is a part of a call, of bounded length and the same on every rank.
 *   <li>A <em>block</em> is the range of a buffer that goes to one rank or comes from one.
 *   <li>A <em>share</em> is the part of an all-reduce that one rank computes.
 *   <li>A <em>chunk</em> is the part of a block or share that one step of a pipeline moves.
 *   <li>To <em>fold</em> is to combine buffers element by element.
 *   <li>A <em>host</em> is a set of ranks that share memory.
 * </ul>
 *
 * <p>It may use {@code call}, {@code type}, {@code memory}, {@code metrics}, the interfaces of
 * {@code transport}, and {@link dev.weft.internal.kernel.Reducer}. It names no particular
 * transport, kernel or element type.
 */
package dev.weft.internal.algorithm;
