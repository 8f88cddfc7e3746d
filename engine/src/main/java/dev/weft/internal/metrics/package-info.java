/**
 * The counters behind {@link dev.weft.Metrics}. Each call queue has its own, which only the call
 * that has the queue's turn writes, so counting takes plain additions. A snapshot adds them up.
 *
 * <p>It may use {@code call} and the public API.
 */
package dev.weft.internal.metrics;
