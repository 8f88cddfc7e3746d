package dev.weft.internal.transport.verbs;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The devices that one rank has opened, each once. */
public final class Ports {
  private final Fabric fabric;
  private final Map<String, Port> byName = new LinkedHashMap<>();

  public Ports(Fabric fabric) {
    this.fabric = fabric;
  }

  /** Opens a device unless it is open. For start-up only. */
  public void open(String name) {
    if (!byName.containsKey(name)) {
      byName.put(name, new Port(byName.size(), name, fabric.open(name)));
    }
  }

  public List<Port> all() {
    return List.copyOf(byName.values());
  }

  public List<Port> named(List<String> names) {
    List<Port> ports = new ArrayList<>();
    for (String name : names) {
      ports.add(Objects.requireNonNull(byName.get(name), name));
    }
    return ports;
  }

  public void close() {
    for (Port port : byName.values()) {
      port.device().close();
    }
    byName.clear();
  }
}
