package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import org.jspecify.annotations.Nullable;

/**
 * What a member has once its job has formed.
 *
 * @param loop the running event loop, which the receiver of this result must stop in the end
 * @param credentials the job's secret, and what encrypts
 * @param membership the job's first membership
 * @param acceptor this member's listening socket, which does not accept connections yet
 * @param latecomers on rank 0, what answers at the coordinator's port from now on
 */
public record RendezvousResult(
    EventLoop loop,
    Credentials credentials,
    Membership membership,
    Acceptor acceptor,
    @Nullable Latecomers latecomers) {}
