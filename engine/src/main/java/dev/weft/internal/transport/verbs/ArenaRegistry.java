package dev.weft.internal.transport.verbs;

import dev.weft.internal.memory.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Registers each arena region once, on its first use, for as long as the region lives. */
final class ArenaRegistry {
  private static final Region.Attachment REFUSED = () -> {};

  private final List<Port> ports;
  private final boolean remoteWrite;
  private final AtomicBoolean warned = new AtomicBoolean();

  ArenaRegistry(List<Port> ports, boolean remoteWrite) {
    this.ports = ports;
    this.remoteWrite = remoteWrite;
  }

  /** The registration that covers a buffer, or null if it must be staged. */
  @Nullable Registration find(MemorySegment buffer) {
    Region region = Region.of(buffer);
    if (region == null) {
      return null;
    }
    Region.Attachment attached = region.attachment(this);
    if (attached == null) {
      attached = region.attach(this, this::register);
    }
    return attached instanceof Registration registration ? registration : null;
  }

  void close() {
    Region.detachEverywhere(this);
  }

  private Region.Attachment register(Region region) {
    try {
      return Registration.of(region.segment(), ports, remoteWrite);
    } catch (FabricException e) {
      if (!warned.getAndSet(true)) {
        System.getLogger("dev.weft")
            .log(System.Logger.Level.WARNING, "Arena memory is being staged: " + e.reason());
      }
      return REFUSED;
    }
  }
}
