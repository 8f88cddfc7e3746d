package dev.weft.internal.control;

import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Topic;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Holds the descriptions that members have published about themselves, as far as this member knows
 * them, and answers peers that ask for its own. Safe for several threads.
 */
final class DescriptionTable {
  private static final Topic REQUEST = new Topic("description", 0);
  private static final Topic REPLY = new Topic("description", 1);

  private final ControlPlane control;
  private final Map<Slot, byte[]> known = new HashMap<>();

  /** The services whose descriptions this member has published, but not yet sent to everyone. */
  private final Set<String> unshared = new LinkedHashSet<>();

  /** By service, the peers that asked for a description before it was published. */
  private final Map<String, Set<Integer>> waiting = new HashMap<>();

  DescriptionTable(ControlPlane control) {
    this.control = control;
  }

  void serve() {
    control.serve(REQUEST, this::requested);
    control.serve(REPLY, this::add);
  }

  synchronized void publish(String service, byte[] description) {
    if (known.putIfAbsent(slot(control.rank(), service), description.clone()) != null) {
      throw new IllegalStateException("the description for " + service + " is already published");
    }
    unshared.add(service);
    for (int peer : waiting.getOrDefault(service, Set.of())) {
      control.post(peer, REPLY, encode(Set.of(service)));
    }
    waiting.remove(service);
  }

  synchronized byte @Nullable [] get(int rank, String service) {
    byte[] description = known.get(slot(rank, service));
    return description == null ? null : description.clone();
  }

  void request(int peer, String service) {
    control.post(peer, REQUEST, new MessageEncoder().putText(service).toBytes());
  }

  /** Encodes, for {@link #add} on the other members, what was published since the last call. */
  synchronized byte[] takeUnshared() {
    byte[] message = encode(unshared);
    unshared.clear();
    return message;
  }

  synchronized void add(int rank, byte[] message) {
    for (MessageDecoder in = new MessageDecoder(message); in.getFlag(); ) {
      known.put(slot(rank, in.getText()), in.getBytes());
    }
  }

  private synchronized void requested(int peer, byte[] message) {
    String service = new MessageDecoder(message).getText();
    if (get(control.rank(), service) == null) {
      waiting.computeIfAbsent(service, unused -> new HashSet<>()).add(peer);
    } else {
      control.post(peer, REPLY, encode(Set.of(service)));
    }
  }

  private byte[] encode(Set<String> services) {
    MessageEncoder out = new MessageEncoder();
    for (String service : services) {
      byte[] description = Objects.requireNonNull(get(control.rank(), service));
      out.putFlag(true).putText(service).putBytes(description);
    }
    return out.putFlag(false).toBytes();
  }

  private Slot slot(int rank, String service) {
    return new Slot(control.member(rank), new Topic(service, 0));
  }
}
