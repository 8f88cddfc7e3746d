/**
 * Notices that a group has failed, finds the ranks at fault and tells every member. It looks at
 * call queues only through {@link dev.weft.internal.failure.QueueStatus}, and talks to peers
 * through {@code control}. Here, the <em>coordinator</em> is the rank's own {@code
 * FailureCoordinator}, and not rank 0. It may use {@code shrink}, {@code blame}, {@code recorder},
 * {@code status}, {@code net}, {@code os} and {@code text}, and the values and exceptions of {@code
 * algorithm}, {@code call} and {@code transport}.
 */
package dev.weft.internal.failure;
