package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;

/**
 * What a member has once its job has formed.
 *
 * @param membership the job's first membership
 * @param acceptor this member's listening socket, which does not accept connections yet
 */
public record RendezvousResult(Membership membership, Acceptor acceptor) {}
