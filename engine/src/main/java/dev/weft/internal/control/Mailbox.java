package dev.weft.internal.control;

import dev.weft.internal.net.Topic;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Posted messages that nobody has taken yet. Safe for several threads. */
final class Mailbox {
  /** Stragglers follow soon after a topic is forgotten, so old ones need not be remembered. */
  private static final int MOST_FORGOTTEN = 4096;

  private static final int EVERYONE = -1;

  /** One conversation. The methods are written out because a record's own are slow to link. */
  record Slot(int peer, Topic topic) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Slot slot
          && peer == slot.peer
          && topic.id() == slot.topic.id()
          && topic.service().equals(slot.topic.service());
    }

    @Override
    public int hashCode() {
      return (31 * ((31 * topic.service().hashCode()) + Long.hashCode(topic.id()))) + peer;
    }
  }

  private final Map<Slot, Queue<byte[]>> messages = new HashMap<>();
  private final SequencedSet<Slot> forgotten = new LinkedHashSet<>();

  /** Under {@link #EVERYONE}. */
  private final Map<Slot, ControlChannel.Service> services = new ConcurrentHashMap<>();

  void serve(Topic topic, ControlChannel.Service service) {
    services.put(new Slot(EVERYONE, topic), service);
  }

  void put(Slot slot, byte[] message) {
    ControlChannel.Service service = services.get(new Slot(EVERYONE, slot.topic()));
    if (service == null) {
      keep(slot, message);
    } else {
      service.received(slot.peer(), message);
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
