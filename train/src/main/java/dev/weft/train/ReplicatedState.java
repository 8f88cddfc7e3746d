package dev.weft.train;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The state that is the same on every member: the program's memory, and its committed copy. */
final class ReplicatedState implements AutoCloseable {
  /** All entries in one stretch of memory, by name, so that ranks may declare them in any order. */
  final class Copy implements AutoCloseable {
    final MemorySegment memory;
    private final Arena arena = arenas.get();
    private final List<StateEntry> all = List.copyOf(entries.values());
    private final MemorySegment[] views = new MemorySegment[all.size()];

    private Copy() {
      long bytes = all.stream().mapToLong(ReplicatedState::paddedSize).sum();
      memory = arena.allocate(bytes, StateEntry.ALIGNMENT);
      long offset = 0;
      for (int i = 0; i < views.length; i++) {
        views[i] = memory.asSlice(offset, all.get(i).memory.byteSize());
        offset += paddedSize(all.get(i));
      }
    }

    Map<String, MemorySegment> byName() {
      Map<String, MemorySegment> named = new TreeMap<>();
      for (int i = 0; i < views.length; i++) {
        named.put(all.get(i).name, views[i]);
      }
      return named;
    }

    @Override
    public void close() {
      arena.close();
    }
  }

  private final Supplier<Arena> arenas;
  private final SortedMap<String, StateEntry> entries = new TreeMap<>();
  private @Nullable Copy committed;

  ReplicatedState(Supplier<Arena> arenas) {
    this.arenas = arenas;
  }

  void add(StateEntry entry) {
    entries.put(entry.name, entry);
  }

  boolean has(String name) {
    return entries.containsKey(name);
  }

  Collection<StateEntry> entries() {
    return entries.values();
  }

  Copy newCopy() {
    return new Copy();
  }

  Copy committed() {
    return Objects.requireNonNull(committed);
  }

  void commit() {
    if (committed == null) {
      committed = new Copy();
    }
    for (int i = 0; i < committed.views.length; i++) {
      committed.views[i].copyFrom(committed.all.get(i).memory);
    }
  }

  void restore() {
    Copy copy = committed();
    for (int i = 0; i < copy.views.length; i++) {
      copy.all.get(i).memory.copyFrom(copy.views[i]);
    }
  }

  /** Takes over a copy that has come from other members. */
  void replaceCommitted(Copy copy) {
    close();
    committed = copy;
  }

  /** The name of an entry that differs from its committed copy, if any does. */
  @Nullable String firstChanged() {
    Copy copy = committed();
    for (int i = 0; i < copy.views.length; i++) {
      if (copy.all.get(i).memory.mismatch(copy.views[i]) >= 0) {
        return copy.all.get(i).name;
      }
    }
    return null;
  }

  @Override
  public void close() {
    if (committed != null) {
      committed.close();
      committed = null;
    }
  }

  private static long paddedSize(StateEntry entry) {
    return Math.ceilDiv(entry.memory.byteSize(), StateEntry.ALIGNMENT) * StateEntry.ALIGNMENT;
  }
}
