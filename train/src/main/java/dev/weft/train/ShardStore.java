package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** What one rank has of a sharded array: its own part, and the copies that it keeps for others. */
final class ShardStore implements AutoCloseable {
  private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

  /** One all-to-all, which takes each rank's part to one of its keepers. */
  private static final class Backup {
    final long[] sent;
    final long[] received;

    /** The next commit's copies arrive here, so a failure on the way spoils nothing. */
    ShardPart arriving;

    Backup(long[] sent, long[] received, ShardPart arriving) {
      this.sent = sent;
      this.received = received;
      this.arriving = arriving;
    }
  }

  final String name;
  final DType type;
  final Partition partition;
  private final Supplier<Arena> arenas;
  private final List<Backup> backups = new ArrayList<>();

  /**
   * Everything that this rank has of the last commit. Between changes, that is its own part and
   * then one for each backup. During a change, the new parts follow the old ones.
   */
  private final List<ShardPart> held = new ArrayList<>();

  private @Nullable ShardPart live;

  /** The ranges of each rank of the group. */
  private List<long[]> division = List.of();

  ShardStore(String name, DType type, Partition partition, Supplier<Arena> arenas) {
    this.name = name;
    this.type = type;
    this.partition = partition;
    this.arenas = arenas;
  }

  ShardPart live() {
    if (live == null) {
      throw new IllegalStateException(
          "the sharded state '" + name + "' is not divided among the members; use it in a step");
    }
    return live;
  }

  long[] heldRanges() {
    return held.stream().flatMapToLong(part -> Arrays.stream(part.ranges)).toArray();
  }

  /** Gives this rank zeroed memory for its part in a new division. The committed parts stay. */
  void divide(Group group, List<Integer> owners) {
    List<long[]> parts = new ArrayList<>(Collections.nCopies(group.size(), new long[0]));
    for (int i = 0; i < owners.size(); i++) {
      parts.set(owners.get(i), partition.ranges(i, owners.size()).clone());
    }
    requireTiling(parts, owners.size());
    closeWorkingMemory();
    division = parts;
    live = newPart(parts.get(group.rank()));
  }

  /** Fills this rank's new part from the committed parts, of which each rank holds those given. */
  void collect(Group group, List<long[]> holdings) {
    if (!new ShardTransfer(group, type.byteSize(), held).run(holdings, division, live().memory)) {
      throw new ReplicaMismatchException(
          "the sharded state '"
              + name
              + "' was damaged on its way between ranks; check the network",
          List.of());
    }
  }

  /** Adds the new part, and the copies of others' new parts, to what this rank holds. */
  void holdNewParts(Group group, ShardPlacement placement) {
    ShardPart own = newPart(live().ranges);
    own.memory.copyFrom(live().memory);
    held.add(own);
    for (int copy = 0; copy < placement.copies(); copy++) {
      long[] sent = new long[group.size()];
      long[] received = new long[group.size()];
      LongStream.Builder ranges = LongStream.builder();
      for (int owner : placement.owners) {
        long bytes = ShardPart.elements(division.get(owner)) * type.byteSize();
        int keeper = placement.keeper(copy, owner);
        if (owner == group.rank()) {
          sent[keeper] = bytes;
        } else if (keeper == group.rank()) {
          received[owner] = bytes;
          Arrays.stream(division.get(owner)).forEach(ranges);
        }
      }
      Backup backup = new Backup(sent, received, newPart(ranges.build().toArray()));
      backups.add(backup);
      send(group, backup);
      ShardPart spare = newPart(backup.arriving.ranges);
      held.add(backup.arriving);
      backup.arriving = spare;
    }
  }

  /** Every rank holds its new parts by now. */
  void dropOldParts() {
    closeAll(held.subList(0, held.size() - 1 - backups.size()));
  }

  /** The parts belong to a commit that is no longer this rank's. */
  void dropAllParts() {
    closeAll(held);
  }

  /** Sends this rank's part to its keepers, and receives the parts that it keeps. */
  void prepare(Group group) {
    for (int i = 0; i < backups.size(); i++) {
      send(group, backups.get(i));
    }
  }

  void commit() {
    held.getFirst().memory.copyFrom(live().memory);
    for (int i = 0; i < backups.size(); i++) {
      Backup backup = backups.get(i);
      backup.arriving = held.set(i + 1, backup.arriving);
    }
  }

  /** Puts this rank's part back, or frees it if a change has left no committed copy of it here. */
  void restore() {
    ShardPart own = committedPart();
    if (own == null) {
      closeWorkingMemory();
    } else {
      live().memory.copyFrom(own.memory);
    }
  }

  boolean hasChanged() {
    ShardPart own = committedPart();
    return own != null && live().memory.mismatch(own.memory) >= 0;
  }

  @Override
  public void close() {
    closeWorkingMemory();
    dropAllParts();
  }

  private @Nullable ShardPart committedPart() {
    return held.stream()
        .filter(part -> live != null && Arrays.equals(part.ranges, live.ranges))
        .findFirst()
        .orElse(null);
  }

  private void send(Group group, Backup backup) {
    MemorySegment own = Objects.requireNonNull(live).memory;
    MemorySegment others = backup.arriving.memory;
    group.allToAll(
        own.byteSize() == 0 ? NOTHING : own,
        backup.sent,
        others.byteSize() == 0 ? NOTHING : others,
        backup.received);
  }

  private ShardPart newPart(long[] ranges) {
    return new ShardPart(arenas.get(), ranges, type.byteSize());
  }

  private void closeWorkingMemory() {
    backups.forEach(backup -> backup.arriving.close());
    backups.clear();
    if (live != null) {
      live.close();
      live = null;
    }
  }

  private static void closeAll(List<ShardPart> parts) {
    parts.forEach(ShardPart::close);
    parts.clear();
  }

  private void requireTiling(List<long[]> parts, int size) {
    boolean ordered =
        parts.stream()
            .allMatch(
                ranges ->
                    ranges.length % 2 == 0
                        && Arrays.equals(ranges, Arrays.stream(ranges).sorted().toArray()));
    if (!ordered
        || parts.stream().mapToLong(ShardPart::elements).sum() != partition.elements()
        || new RangeIndex(parts).firstGap() != partition.elements()) {
      throw new IllegalArgumentException(
          "the partition of '%s' is wrong for %s ranks; give each of its %s elements to one rank, in ascending ranges"
              .formatted(name, size, partition.elements()));
    }
  }
}
