/**
 * The interface between a call queue and whatever carries out a whole call, and its implementation
 * for host memory. Those for GPU memory are in {@code device}. Conversions between types, which
 * need no queue, also start here.
 *
 * <p>It may use {@code call}, {@code algorithm}, {@code kernel} and {@code recorder}.
 */
package dev.weft.internal.backend;
