package dev.weft.internal.net;

/**
 * A connection that has passed the handshake, as a transport gets it.
 *
 * @param advisedStripes the accepting side's {@link StripeAdvice}, which both ends know
 */
public record DataConnection(ByteStream stream, int advisedStripes) {}
