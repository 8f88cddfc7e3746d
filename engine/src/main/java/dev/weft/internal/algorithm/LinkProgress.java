package dev.weft.internal.algorithm;

/**
 * The messages between this rank and one peer, by which an inquiry finds a link that is stuck.
 *
 * @param peer the peer
 * @param posted how many were handed over for sending to it
 * @param received how many have come from it whole
 * @param receiving whether another is awaited
 */
public record LinkProgress(int peer, long posted, long received, boolean receiving) {}
