package dev.weft.internal.group;

import dev.weft.Group;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.os.HeapReserve;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A group's membership and life: how it is made, divided, shrunk and closed. */
final class DefaultGroup extends Conveniences {
  private final int[] hosts;

  private final Cleanup closers = new Cleanup();
  private long splits;

  // Guarded by the closers. An atomic flag would need memory when it is first set.
  private boolean shrinking;
  private boolean closed;

  DefaultGroup(RankContext rank, GroupId id, String description, @Nullable GroupHealth parent) {
    super(new GroupContext(rank, id, description, parent));
    hosts = EquivalenceClasses.of(id.members(), rank.hosts::together);
    closers.add(rank::release);
    closers.add(context.log::close);
    closers.add(algorithms::close);
    closers.add(messages::closeLinks);
    closers.add(collectiveLinks::close);
    closers.add(context.health::close);
    closers.add(this::endCalls);
    rank.retain();
  }

  @Override
  public int localRank() {
    return neighboursBelow(rank());
  }

  @Override
  public int localSize() {
    return neighboursBelow(size());
  }

  @Override
  public List<Integer> worldRanks() {
    return context.id.members();
  }

  @Override
  public List<Integer> hosts() {
    return Arrays.stream(hosts).boxed().toList();
  }

  @Override
  public String transportTo(int peer) {
    checks.member(peer, "peer");
    return peer == rank()
        ? "self"
        : context.rank.transports.between(worldRanks().get(rank()), worldRanks().get(peer)).name();
  }

  @Override
  public Arena newArena() {
    return SharedArena.open(new ArenaOwner(context.rank.control, context.rank.warmup));
  }

  @Override
  public @Nullable Group split(int color, int key) {
    if (color < NO_COLOR) {
      throw new IllegalArgumentException(
          "color is " + color + "; pass 0 or more, or Group.NO_COLOR to opt out");
    }
    CallArguments call = collectives.enter();
    try {
      return split(call, color, key);
    } catch (Error e) {
      throw context.health.giveUpWithSubgroups(e);
    } finally {
      collectives.leave();
    }
  }

  private @Nullable Group split(CallArguments call, int color, int key) {
    int[] choices = new int[2 * size()];
    MemorySegment mine = MemorySegment.ofArray(new int[] {color, key});
    collectives.perform(call.of(Operation.SPLIT, mine, MemorySegment.ofArray(choices)));
    splits++;
    if (color == NO_COLOR) {
      return null;
    }
    List<Integer> members =
        IntStream.range(0, size())
            .filter(other -> choices[2 * other] == color)
            .boxed()
            .sorted(Comparator.comparingInt(other -> choices[2 * other + 1]))
            .map(worldRanks()::get)
            .toList();
    return new DefaultGroup(
        context.rank, context.id.split(splits, color, members), "split", context.health);
  }

  @Override
  public Group shrink() {
    synchronized (closers) {
      if (closed || shrinking) {
        throw new IllegalStateException(
            "group " + context.id.name() + " is closed, or shrink() was called on it before");
      }
      shrinking = true;
    }
    HeapReserve.makeRoom();
    context.health.retire();
    drainLines();
    try {
      GroupId id = context.id.shrunk(context.health.agreeOnSurvivors());
      Group survivors = new DefaultGroup(context.rank, id, "shrunk", null);
      context.health.shrunk();
      return survivors;
    } catch (RuntimeException | Error e) {
      throw context.health.giveUpShrink(e);
    }
  }

  @Override
  public void abort() {
    context.health.abort("called abort()");
  }

  @Override
  public void dumpTrace(Path folder, boolean activeOnly) {
    if (folder == null) {
      throw new IllegalArgumentException("the folder is null; say where to write the dump");
    }
    context.rank.recorder.dump(folder, activeOnly);
  }

  @Override
  public void close() {
    synchronized (closers) {
      if (closed) {
        return;
      }
      closed = true;
    }
    closers.run();
  }

  @Override
  public String toString() {
    return "group " + context.id.name() + ", rank " + rank() + " of " + size();
  }

  private void endCalls() {
    context.health.refuseAsClosed();
    drainLines();
  }

  /** Allocates nothing, since links may only be closed after it. */
  private void drainLines() {
    CallQueue queue = collectives;
    for (int next = 0; queue != null; queue = messages.line(next++)) {
      queue.drain();
      queue.stopWorker();
    }
  }

  private int neighboursBelow(int limit) {
    int count = 0;
    for (int other = 0; other < limit; other++) {
      count += hosts[other] == hosts[rank()] ? 1 : 0;
    }
    return count;
  }
}
