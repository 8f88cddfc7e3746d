/**
 * The protocol by which the members of a failed group agree on its survivors. It owns no thread,
 * socket or clock, so a test can run it step by step. It may use {@code control} for the states of
 * peers, {@code net} for encoding, and {@code text}.
 */
package dev.weft.internal.shrink;
