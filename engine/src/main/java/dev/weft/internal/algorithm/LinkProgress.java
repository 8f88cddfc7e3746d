package dev.weft.internal.algorithm;

/**
 * Counts the messages between this rank and one peer. After a timeout, comparing the counts of both
 * ends shows whether the link between them is stuck.
 *
 * @param peer the peer
 * @param posted how many were handed over for sending to it
 * @param received how many have come from it whole
 * @param receiving whether another is awaited
 */
public record LinkProgress(int peer, long posted, long received, boolean receiving) {}
