package dev.weft.runtime;

import dev.weft.Group;
import dev.weft.collective.Call;
import dev.weft.memory.SharedArena;
import dev.weft.os.HeapReserve;
import dev.weft.recorder.Operation;
import dev.weft.runtime.failure.GroupId;
import dev.weft.runtime.failure.Watch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A group's membership and life: how it is made, divided, shrunk and closed. */
final class RankGroup extends Conveniences {
  private final int[] hosts;

  private final Cleanup closers = new Cleanup();
  private long splits;

  // Guarded by the closers. An atomic flag would need memory when it is first set.
  private boolean shrinking;
  private boolean closed;

  RankGroup(Rank rank, GroupId id, String description, @Nullable Watch parent) {
    super(new GroupCore(rank, id, description, parent));
    hosts = Classes.of(id.members(), rank.hosts::together);
    closers.add(rank::release);
    closers.add(core.log::close);
    closers.add(algorithms::close);
    closers.add(messages::closeLinks);
    closers.add(collectiveLinks::close);
    closers.add(core.watch::close);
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
    return core.id.members();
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
        : core.rank.routes.between(worldRanks().get(rank()), worldRanks().get(peer)).name();
  }

  @Override
  public Arena newArena() {
    return SharedArena.open(new ArenaOwner(core.rank.job, core.newWaiter().patienceNanos()));
  }

  @Override
  public @Nullable Group split(int color, int key) {
    if (color < NO_COLOR) {
      throw new IllegalArgumentException(
          "color is " + color + "; pass 0 or more, or Group.NO_COLOR to opt out");
    }
    Call call = collectives.enter();
    try {
      return split(call, color, key);
    } catch (Error e) {
      throw core.watch.giveUpWithSubgroups(e);
    } finally {
      collectives.leave();
    }
  }

  private @Nullable Group split(Call call, int color, int key) {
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
    return new RankGroup(core.rank, core.id.split(splits, color, members), "split", core.watch);
  }

  @Override
  public Group shrink() {
    synchronized (closers) {
      if (closed || shrinking) {
        throw new IllegalStateException(
            "group " + core.id.name() + " is closed, or shrink() was called on it before");
      }
      shrinking = true;
    }
    HeapReserve.makeRoom();
    core.watch.retire();
    drainLines();
    try {
      GroupId id = core.id.shrunk(core.watch.agreeOnSurvivors());
      Group survivors = new RankGroup(core.rank, id, "shrunk", null);
      core.watch.shrunk();
      return survivors;
    } catch (RuntimeException | Error e) {
      throw core.watch.giveUpShrink(e);
    }
  }

  @Override
  public void abort() {
    core.watch.abort("called abort()");
  }

  @Override
  public void dumpTrace(Path folder, boolean activeOnly) {
    if (folder == null) {
      throw new IllegalArgumentException("the folder is null; say where to write the dump");
    }
    core.rank.recorder.dump(folder, activeOnly);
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
    return "group " + core.id.name() + ", rank " + rank() + " of " + size();
  }

  private void endCalls() {
    core.watch.refuseAsClosed();
    drainLines();
  }

  /** Allocates nothing, since links may only be closed after it. */
  private void drainLines() {
    Line line = collectives;
    for (int next = 0; line != null; line = messages.line(next++)) {
      line.drain();
      line.stopWorker();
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
