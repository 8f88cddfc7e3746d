package dev.weft.train;

import dev.weft.Group;
import dev.weft.WeftException;
import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import java.util.ArrayList;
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
  private final List<MemberReport> reports;
  private final int shardCopies;
  private final List<Integer> everyone;

  /** The commit that each rank holds. */
  private final List<CommitId> commits;

  /** For each sharded state, the ranges that each rank holds of its commit. */
  private final List<List<long[]>> holdings;

  /** The latest commit of which no part is missing. */
  private final CommitId best;

  /** Every rank calls it, after {@link #settlePrepared}. */
  StateRecovery(Group group, JobState state, List<MemberReport> reports, int shardCopies) {
    this.group = group;
    this.state = state;
    this.reports = reports;
    this.shardCopies = shardCopies;
    everyone = IntStream.range(0, group.size()).boxed().toList();
    commits = reports.stream().map(each -> commitOf(each, reports)).toList();
    holdings = gatherHoldings(group, state);
    best =
        commits.stream()
            .filter(CommitId::exists)
            .distinct()
            .filter(this::isWhole)
            .max(
                Comparator.comparingLong(CommitId::step)
                    .thenComparingInt(commit -> holders(commit).size()))
            .orElse(CommitId.NONE);
  }

  /**
   * Completes the commit that this rank had prepared if any other has made it, and otherwise drops
   * it. Returns whether it was completed.
   */
  static boolean settlePrepared(JobState state, MemberReport own, List<MemberReport> reports) {
    if (commitOf(own, reports).equals(state.committed())) {
      state.discardPrepared();
      return false;
    }
    state.commitPrepared();
    return true;
  }

  /**
   * Divides the sharded state among the ranks that stay, while the others can still give theirs.
   */
  static void handOver(Group group, JobState state, List<Integer> staying, int copies) {
    List<List<long[]>> holdings = gatherHoldings(group, state);
    for (int i = 0; i < state.shards.size(); i++) {
      state.shards.get(i).divide(group, staying);
      state.shards.get(i).collect(group, holdings.get(i));
    }
    holdNewParts(group, state, staying, copies);
  }

  /**
   * Whether the job has had a state that these ranks cannot restore. Only one that had a state has
   * grown, which is all that newcomers know if the members were lost before they had reported.
   */
  boolean isBehind() {
    return Math.max(best.step(), 0) < state.progress.reached()
        || (!best.exists() && group.hasGrown());
  }

  /** Every rank calls it. */
  void run(ElasticCheckpoints checkpoints) {
    long groupId = reports.getFirst().random();
    state.shards.forEach(store -> store.divide(group, everyone));
    Optional<CommitId> loaded = Optional.empty();
    // Members take sharded state at step 0 for zeros, which a checkpoint of that step may not be.
    boolean mayNotBeZeros = best.step() == 0 && !state.shards.isEmpty();
    if (isBehind()
        || mayNotBeZeros
        || holders(best).stream().allMatch(rank -> mayBeStale(reports.get(rank)))) {
      state.markDirty();
      loaded =
          checkpoints
              .load(group, groupId)
              .filter(found -> mayNotBeZeros || found.step() > best.step());
    }
    if (loaded.isPresent()) {
      state.commitReplicated(loaded.get());
      state.progress = state.progress.savedAt(loaded.get().step());
    } else if (best.exists()) {
      spread(best, holders(best));
    } else if (isBehind()) {
      throw new JobEnd(lost());
    } else {
      CommitId first = new CommitId(groupId, 0, group.size());
      if (group.rank() == 0) {
        state.commitReplicated(first);
      }
      spread(first, List.of(0));
    }
    holdNewParts(group, state, everyone, shardCopies);

    long step = state.committed().step();
    if (step < state.progress.reached() && group.rank() == 0) {
      StepLoop.LOG.log(
          Level.WARNING,
          "Weft has lost the state after %s steps, and goes on from %s after %s"
              .formatted(
                  state.progress.reached(),
                  loaded.isPresent() ? "a checkpoint" : "an older copy",
                  step));
    } else if (isBehind() && state.progress.reached() == 0 && group.rank() == 0) {
      StepLoop.LOG.log(
          Level.WARNING,
          "Weft has lost every member that had the state, and goes on from a checkpoint after "
              + step);
    }
    state.progress = state.progress.resumedAt(step);
  }

  private boolean mayBeStale(MemberReport holder) {
    return !best.exists() || holder.hasReturned();
  }

  private void spread(CommitId commit, List<Integer> holders) {
    if (!holders.contains(group.rank())) {
      receive(commit, holders);
    } else if (holders.size() < group.size()) {
      StateTransfer.run(group, holders, state.replicated.committed());
    }
    state.restoreReplicated();
    // Sharded state is zeros until the first step, even if nobody has held it yet.
    for (int i = 0; i < state.shards.size() && commit.step() > 0; i++) {
      state.shards.get(i).collect(group, heldOf(commit, holdings.get(i)));
    }
  }

  private void receive(CommitId commit, List<Integer> holders) {
    ReplicatedState.Copy copy = state.replicated.newCopy();
    try {
      StateTransfer.run(group, holders, copy);
    } catch (RuntimeException | Error e) {
      copy.close();
      throw e;
    }
    state.adopt(commit, copy);
  }

  private static void holdNewParts(Group group, JobState state, List<Integer> owners, int copies) {
    if (!state.shards.isEmpty()) {
      ShardPlacement placement = new ShardPlacement(group.hosts(), owners, copies);
      state.shards.forEach(store -> store.holdNewParts(group, placement));
      group.barrier();
      state.shards.forEach(ShardStore::dropOldParts);
    }
  }

  private static CommitId commitOf(MemberReport report, List<MemberReport> reports) {
    CommitId prepared = report.prepared();
    return prepared.exists() && reports.stream().anyMatch(each -> each.committed().equals(prepared))
        ? prepared
        : report.committed();
  }

  private static List<List<long[]>> gatherHoldings(Group group, JobState state) {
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

  private boolean isWhole(CommitId commit) {
    return commit.step() == 0
        || IntStream.range(0, holdings.size())
            .allMatch(
                i ->
                    new RangeIndex(heldOf(commit, holdings.get(i))).firstGap()
                        == state.shards.get(i).partition.elements());
  }

  private List<long[]> heldOf(CommitId commit, List<long[]> ranges) {
    return everyone.stream()
        .map(rank -> commits.get(rank).equals(commit) ? ranges.get(rank) : new long[0])
        .toList();
  }

  private List<Integer> holders(CommitId commit) {
    return everyone.stream().filter(rank -> commits.get(rank).equals(commit)).toList();
  }

  private WeftException lost() {
    String what =
        commits.stream().anyMatch(CommitId::exists)
            ? "a part of the sharded state "
                + state.shards.stream().map(store -> store.name).toList()
                + " was lost together with its copies; raise shardCopies(), or"
            : "every member that had the state was lost;";
    long reached = state.progress.reached();
    return new WeftException(
        "the job cannot go on%s, and has no checkpoint: %s use checkpoints()"
            .formatted(reached > 0 ? " after " + reached + " steps" : "", what),
        List.of());
  }
}
