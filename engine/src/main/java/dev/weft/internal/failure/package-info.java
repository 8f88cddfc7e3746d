/**
 * Notices that a group has failed, finds the ranks at fault and tells every member. It looks at
 * call queues only through {@link dev.weft.internal.failure.QueueStatus}, and talks to peers
 * through {@code control}. It may use {@code membership}, {@code blame} and {@code recorder}, and
 * the values and exceptions of {@code algorithm}, {@code call} and {@code transport}.
 */
package dev.weft.internal.failure;
