package dev.weft.internal.group;

import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The links of one lane, by group rank. A lane is an independent set of links, and a group has one
 * for its collectives and one for its messages. A link opens on first use, so memory grows only
 * with the peers that are used.
 */
final class LaneLinks implements IntFunction<Link> {
  private final GroupContext group;
  private final GroupHealth health;
  private final Lane lane;
  private final List<Integer> members;
  private final @Nullable Link[] links;

  LaneLinks(GroupContext context, long laneId) {
    this.group = context;
    this.health = context.health;
    this.members = context.id.members();
    this.lane = new Lane(laneId, members.size());
    this.links = new Link[members.size()];
  }

  @Override
  public synchronized Link apply(int peer) {
    Link link = links[peer];
    if (link == null) {
      int worldPeer = members.get(peer);
      link = group.transportTo(worldPeer).open(lane, worldPeer);
      links[peer] = link;
      Delivery delivery = link.delivery();
      if (delivery != null) {
        health.observe(delivery, worldPeer);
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
