package dev.weft.internal.scaling;

import dev.weft.internal.call.Operation;
import dev.weft.internal.os.Pages;
import dev.weft.internal.scaling.HostRanks.Rank;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** Runs calls on so many ranks, and counts them. It needs a {@link CountingClassLoader}. */
public final class CountedJob implements BiFunction<Integer, List<Call>, JobCounts> {
  @Override
  public JobCounts apply(Integer size, List<Call> calls) {
    long bytes = 2 * calls.stream().mapToLong(Call::bytes).max().orElseThrow();
    // Unlike allocated memory, this gets only the few pages that are really copied.
    MemorySegment own = Pages.at(Pages.mapPrivate(size * bytes), size * bytes);
    try (HostRanks host = new HostRanks(size, rank -> new CountingReducer())) {
      List<MemorySegment> arenas = HostRanks.results(host.start(r -> r.arena.allocate(bytes)));
      List<List<AccessLog>> logs =
          HostRanks.results(
              host.start(
                  r -> run(r, size, calls, arenas.get(r.number), own.asSlice(r.number * bytes))));
      return new JobCounts(calls, logs, arenas);
    } finally {
      Pages.unmap(own.address(), own.byteSize());
    }
  }

  private static List<AccessLog> run(
      Rank rank, int size, List<Call> calls, MemorySegment arena, MemorySegment own) {
    long half = arena.byteSize() / 2;
    List<Call> all = new ArrayList<>(calls);
    // What a group sets up once is no part of any call's count.
    all.addFirst(new Call(Operation.ALL_REDUCE, 64 << 10, false));
    all.addFirst(new Call(Operation.BROADCAST, 64 << 10, false));
    List<AccessLog> logs = new ArrayList<>();
    for (Call call : all) {
      MemorySegment in = call.inArena() ? arena : own;
      logs.add(AccessLog.begin());
      rank.executor.run(call.arguments(rank.number, size, in, in.asSlice(half)), logs.size());
    }
    return logs.subList(all.size() - calls.size(), all.size());
  }
}
