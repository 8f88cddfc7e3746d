package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;

/**
 * What a member has once its job has formed.
 *
 * @param loop the running event loop, which the receiver of this result must stop in the end
 * @param token the job's secret
 * @param membership the job's first membership
 * @param acceptor this member's listening socket, which does not accept connections yet
 */
public record RendezvousResult(
    EventLoop loop, JobToken token, Membership membership, Acceptor acceptor) {}
