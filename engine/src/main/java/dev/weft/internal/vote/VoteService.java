package dev.weft.internal.vote;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Topic;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Carries one rank's questions and answers about votes between its groups and its peers. */
public final class VoteService implements ControlChannel.Service {
  private final Topic topic = new Topic("vote", 0);
  private final Map<Long, GroupVotes> groups = new ConcurrentHashMap<>();
  private final ControlChannel control;

  private VoteService(ControlChannel control) {
    this.control = control;
  }

  public static VoteService start(ControlChannel control) {
    VoteService service = new VoteService(control);
    control.serve(service.topic, service);
    return service;
  }

  /** A question about a group that is not made yet, or is closed, gets no answer. */
  @Override
  public void received(int peer, byte[] message) {
    MessageDecoder in = new MessageDecoder(message);
    GroupVotes group = groups.get(in.getLong());
    if (group != null) {
      group.received(peer, in);
    }
  }

  void add(GroupVotes group) {
    groups.put(group.id, group);
  }

  void remove(GroupVotes group) {
    groups.remove(group.id);
  }

  void post(int peer, MessageEncoder message) {
    control.post(peer, topic, message.toBytes());
  }
}
