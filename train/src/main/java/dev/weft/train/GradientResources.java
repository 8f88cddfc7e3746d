package dev.weft.train;

import dev.weft.Group;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The groups and the arenas that one model's gradients own. */
final class GradientResources implements AutoCloseable {
  final Arena arena;
  private final Deque<Group> groups = new ArrayDeque<>();
  private @Nullable Arena deviceArena;

  GradientResources(Arena arena) {
    this.arena = arena;
  }

  /** To be called at most once. */
  Arena newDeviceArena(CudaDevice gpu) {
    deviceArena = gpu.newDeviceArena();
    return deviceArena;
  }

  Group split(Group parent, int color) {
    return Objects.requireNonNull(splitOrStayOut(parent, color));
  }

  @Nullable Group splitOrStayOut(Group parent, int color) {
    Group group = parent.split(color, 0);
    if (group != null) {
      groups.push(group);
    }
    return group;
  }

  /** Ends every call that uses the arena. If one group throws, the others are still closed. */
  void closeGroups() {
    try (Group latest = groups.poll()) {
      if (latest != null) {
        closeGroups();
      }
    }
  }

  @Override
  public void close() {
    try (arena;
        Arena _ = deviceArena) {
      closeGroups();
    }
  }
}
