package dev.weft.runtime;

import dev.weft.runtime.failure.Watch;
import dev.weft.transport.Delivery;
import dev.weft.transport.Lane;
import dev.weft.transport.Link;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One lane's links by group rank. They open on first use, so memory grows with the peers used. */
final class Links implements IntFunction<Link> {
  private final Rank rank;
  private final Watch watch;
  private final Lane lane;
  private final List<Integer> members;
  private final @Nullable Link[] links;

  Links(GroupCore core, long laneId) {
    this.rank = core.rank;
    this.watch = core.watch;
    this.members = core.id.members();
    this.lane = new Lane(laneId, members.size());
    this.links = new Link[members.size()];
  }

  @Override
  public synchronized Link apply(int peer) {
    Link link = links[peer];
    if (link == null) {
      int worldPeer = members.get(peer);
      link = rank.routes.between(rank.job.rank(), worldPeer).open(lane, worldPeer);
      links[peer] = link;
      Delivery delivery = link.delivery();
      if (delivery != null) {
        watch.observe(delivery, worldPeer);
      }
    }
    return link;
  }

  synchronized void sever(int peer) {
    Link link = links[peer];
    if (link != null) {
      link.sever();
    }
  }

  void severAll() {
    for (int peer = 0; peer < links.length; peer++) {
      sever(peer);
    }
  }

  synchronized void close() {
    for (Link link : links) {
      if (link != null) {
        link.close();
      }
    }
  }
}
