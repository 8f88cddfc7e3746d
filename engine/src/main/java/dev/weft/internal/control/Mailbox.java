package dev.weft.internal.control;

import dev.weft.internal.net.Topic;
import dev.weft.internal.rendezvous.Member;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Hands posted messages to their topic's service, or keeps them until they are taken. Safe for
 * several threads.
 */
final class Mailbox {
  /** Late messages follow soon after a topic is forgotten, so old ones need not be remembered. */
  private static final int MOST_FORGOTTEN = 4096;

  /** One topic with one member. The methods are written out as a record's own are slow to link. */
  record Slot(Member peer, Topic topic) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Slot slot && peer.equals(slot.peer) && topic.equals(slot.topic);
    }

    @Override
    public int hashCode() {
      return (31 * topic.hashCode()) + peer.hashCode();
    }
  }

  private final Map<Slot, Queue<byte[]>> messages = new HashMap<>();
  private final SequencedSet<Slot> forgotten = new LinkedHashSet<>();

  private final Map<Topic, ControlChannel.Service> services = new ConcurrentHashMap<>();

  void serve(Topic topic, ControlChannel.Service service) {
    services.put(topic, service);
  }

  void put(Slot slot, byte[] message) {
    ControlChannel.Service service = services.get(slot.topic());
    if (service == null) {
      keep(slot, message);
    } else {
      service.received(slot.peer().rank(), message);
    }
  }

  private synchronized void keep(Slot slot, byte[] message) {
    if (!forgotten.contains(slot)) {
      // Not an ArrayDeque, which loses its content if it cannot grow.
      messages.computeIfAbsent(slot, unused -> new ConcurrentLinkedQueue<>()).add(message);
    }
  }

  synchronized byte @Nullable [] take(Slot slot) {
    Queue<byte[]> queue = messages.get(slot);
    if (queue == null) {
      return null;
    }
    byte[] message = queue.poll();
    if (queue.isEmpty()) {
      messages.remove(slot);
    }
    return message;
  }

  synchronized void forget(Slot slot) {
    messages.remove(slot);
    if (forgotten.add(slot) && forgotten.size() > MOST_FORGOTTEN) {
      forgotten.removeFirst();
    }
  }

  synchronized boolean isForgotten(Slot slot) {
    return forgotten.contains(slot);
  }
}
