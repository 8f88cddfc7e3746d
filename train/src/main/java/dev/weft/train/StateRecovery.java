package dev.weft.train;

import dev.weft.Group;
import dev.weft.WeftException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Brings all ranks of one group to the latest commit that they have between them. It may fail at
 * any point, and the next group then starts again: no rank gives up anything before its replacement
 * is whole.
 */
final class StateRecovery {
  private final Group group;
  private final JobState state;
  private final int shardCopies;
  private final List<Integer> everyone;

  StateRecovery(Group group, JobState state, int shardCopies) {
    this.group = group;
    this.state = state;
    this.shardCopies = shardCopies;
    everyone = IntStream.range(0, group.size()).boxed().toList();
  }

  /**
   * Completes the commit that this rank had prepared if any other has made it, and otherwise drops
   * it. Returns whether it was completed.
   */
  boolean settlePrepared(List<MemberReport> reports) {
    if (commitOf(reports.get(group.rank()), reports).equals(state.committed())) {
      state.discardPrepared();
      return false;
    }
    state.commitPrepared();
    return true;
  }

  /**
   * Every rank calls it, after {@link #settlePrepared}. Returns whether a checkpoint was loaded.
   *
   * @param reached the most steps that the job is known to have committed
   */
  boolean run(List<MemberReport> reports, long reached, ElasticCheckpoints checkpoints) {
    List<CommitId> commits = reports.stream().map(each -> commitOf(each, reports)).toList();
    List<List<long[]>> holdings = gatherHoldings();
    CommitId best =
        commits.stream()
            .filter(CommitId::exists)
            .distinct()
            .filter(commit -> isWhole(commit, commits, holdings))
            .max(
                Comparator.comparingLong(CommitId::step)
                    .thenComparingInt(commit -> holders(commit, commits).size()))
            .orElse(CommitId.NONE);
    List<Integer> holders = holders(best, commits);
    long groupId = reports.getFirst().random();
    state.shards.forEach(store -> store.divide(group, everyone));

    boolean mayBeStale =
        best.step() < reached || holders.stream().allMatch(rank -> reports.get(rank).hasReturned());
    if (mayBeStale) {
      state.markDirty();
      Optional<CommitId> loaded = checkpoints.load(group, groupId);
      if (loaded.isPresent() && loaded.get().step() > best.step()) {
        state.commitReplicated(loaded.get());
        holdNewParts(everyone);
        warnIfBehind(loaded.get().step(), reached, "a checkpoint");
        return true;
      }
    }
    if (!best.exists()) {
      requireNothingLost(reached, commits);
      best = new CommitId(groupId, 0, group.size());
      holders = List.of(0);
      if (group.rank() == 0) {
        state.commitReplicated(best);
      }
    }
    if (holders.size() < group.size()) {
      transfer(best, holders);
    }
    state.restoreReplicated();
    // Sharded state is zeros until the first step, even if nobody has held it yet.
    for (int i = 0; i < state.shards.size() && best.step() > 0; i++) {
      state.shards.get(i).collect(group, heldOf(best, commits, holdings.get(i)));
    }
    holdNewParts(everyone);
    warnIfBehind(best.step(), reached, "an older copy");
    return false;
  }

  /**
   * Divides the sharded state among the ranks that stay, while the others can still give theirs.
   */
  void handOver(List<Integer> staying) {
    List<List<long[]>> holdings = gatherHoldings();
    for (int i = 0; i < state.shards.size(); i++) {
      state.shards.get(i).divide(group, staying);
      state.shards.get(i).collect(group, holdings.get(i));
    }
    holdNewParts(staying);
  }

  private static CommitId commitOf(MemberReport report, List<MemberReport> reports) {
    CommitId prepared = report.prepared();
    return prepared.exists() && reports.stream().anyMatch(each -> each.committed().equals(prepared))
        ? prepared
        : report.committed();
  }

  /** For each sharded state, the ranges that each rank holds of its own commit. */
  private List<List<long[]>> gatherHoldings() {
    List<List<long[]>> holdings = new ArrayList<>();
    for (ShardStore store : state.shards) {
      long[] own = store.heldRanges();
      ByteBuffer out = ByteBuffer.allocate(own.length * Long.BYTES);
      out.asLongBuffer().put(own);
      holdings.add(group.allGatherBytes(out.array()).stream().map(StateRecovery::longs).toList());
    }
    return holdings;
  }

  private static long[] longs(byte[] bytes) {
    long[] values = new long[bytes.length / Long.BYTES];
    ByteBuffer.wrap(bytes).asLongBuffer().get(values);
    return values;
  }

  private boolean isWhole(CommitId commit, List<CommitId> commits, List<List<long[]>> holdings) {
    return commit.step() == 0
        || IntStream.range(0, holdings.size())
            .allMatch(
                i ->
                    new RangeIndex(heldOf(commit, commits, holdings.get(i))).firstGap()
                        == state.shards.get(i).partition.elements());
  }

  private List<long[]> heldOf(CommitId commit, List<CommitId> commits, List<long[]> holdings) {
    return everyone.stream()
        .map(rank -> commits.get(rank).equals(commit) ? holdings.get(rank) : new long[0])
        .toList();
  }

  private List<Integer> holders(CommitId commit, List<CommitId> commits) {
    return everyone.stream().filter(rank -> commits.get(rank).equals(commit)).toList();
  }

  private void transfer(CommitId commit, List<Integer> holders) {
    if (holders.contains(group.rank())) {
      StateTransfer.run(group, holders, state.replicated.committed());
      return;
    }
    ReplicatedState.Copy copy = state.replicated.newCopy();
    try {
      StateTransfer.run(group, holders, copy);
    } catch (RuntimeException | Error e) {
      copy.close();
      throw e;
    }
    state.adopt(commit, copy);
  }

  private void holdNewParts(List<Integer> owners) {
    if (!state.shards.isEmpty()) {
      ShardPlacement placement = new ShardPlacement(group.hosts(), owners, shardCopies);
      state.shards.forEach(store -> store.holdNewParts(group, placement));
      group.barrier();
      state.shards.forEach(ShardStore::dropOldParts);
    }
  }

  private void requireNothingLost(long reached, List<CommitId> commits) {
    if (reached > 0) {
      String lost =
          commits.stream().anyMatch(CommitId::exists)
              ? "a part of the sharded state "
                  + Arrays.toString(state.shards.stream().map(store -> store.name).toArray())
                  + " was lost together with its copies; raise shardCopies(), or"
              : "every member that had the state was lost;";
      throw new JobEnd(
          new WeftException(
              "the job cannot go on after %s steps, and has no checkpoint: %s use checkpoints()"
                  .formatted(reached, lost),
              List.of()));
    }
  }

  private void warnIfBehind(long step, long reached, String source) {
    if (step < reached && group.rank() == 0) {
      StepLoop.LOG.log(
          Level.WARNING,
          "Weft has lost the state after %s steps, and goes on from %s after %s"
              .formatted(reached, source, step));
    }
  }
}
