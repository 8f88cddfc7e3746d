package dev.weft.train;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Saves and loads the state of an elastic job, if it has checkpoints. All ranks make the calls that
 * take a group, and they save only while the program's memory holds the last commit.
 */
final class ElasticCheckpoints implements AutoCloseable {
  private static final String SIZE = "weft.elastic.size";

  private final ElasticSettings settings;
  private final JobState state;
  private @Nullable Checkpoints checkpoints;

  /** Whether the members have changed since they last knew how the latest save ended. */
  private boolean isInDoubt;

  ElasticCheckpoints(ElasticSettings settings, JobState state) {
    this.settings = settings;
    this.state = state;
  }

  boolean isDue(long step) {
    return settings.checkpointFolder != null
        && step / settings.checkpointEvery > state.progress.saved() / settings.checkpointEvery;
  }

  void noteNewGroup() {
    isInDoubt = true;
  }

  /** Makes a save that has lost a writer due again. It does not wait for those that still write. */
  void reviewLatest(Group group) {
    Checkpoints store = store();
    if (isInDoubt
        && store != null
        && group.allReduce(store.isWriting() ? 1L : 0L, ReduceOp.MAX) == 0) {
      isInDoubt = false;
      awaitLatest(group, store);
    }
  }

  /** Starts a save. A full disk must not end a job that is otherwise well. */
  void begin(Group group) {
    Checkpoints store = store();
    if (store != null) {
      warnIfFails(group, () -> store.await(group));
      warnIfFails(group, () -> store.save(group, state.committed().step(), describe()));
      noteSaved();
    }
  }

  /** Returns once the state is on the disk, for a job that is about to end. */
  void complete(Group group) {
    Checkpoints store = store();
    if (store != null) {
      warnIfFails(group, () -> store.await(group));
      try {
        store.save(group, state.committed().step(), describe());
        store.await(group);
        noteSaved();
      } catch (CheckpointException e) {
        throw new JobEnd(e);
      }
    }
  }

  /** Fills the program's memory from the newest checkpoint, if there is one. */
  Optional<CommitId> load(Group group, long groupId) {
    Checkpoints store = store();
    if (store == null) {
      return Optional.empty();
    }
    // The newest may be one that a survivor is still writing.
    awaitLatest(group, store);
    try {
      return store
          .load(group, describe())
          .map(found -> new CommitId(groupId, found.step(), sizeIn(found, group)));
    } catch (CheckpointException | IllegalArgumentException e) {
      throw new JobEnd(e);
    }
  }

  @Override
  public void close() {
    try {
      if (checkpoints != null) {
        checkpoints.close();
      }
    } catch (CheckpointException e) {
      Checkpoints.warn(String.valueOf(e.getMessage()));
    }
  }

  private void awaitLatest(Group group, Checkpoints store) {
    if (warnIfFails(group, () -> store.await(group))) {
      state.progress = state.progress.savedAt(0);
    }
  }

  private void noteSaved() {
    state.progress = state.progress.savedAt(state.committed().step());
  }

  private @Nullable Checkpoints store() {
    Path folder = settings.checkpointFolder;
    if (checkpoints == null && folder != null) {
      checkpoints = Checkpoints.in(folder, settings.checkpointsKept);
    }
    return checkpoints;
  }

  private CheckpointState describe() {
    CheckpointState all =
        new CheckpointState().metadata(SIZE, Integer.toString(state.committed().size()));
    for (StateEntry entry : state.replicated.entries()) {
      all.replicated(entry.name, entry.memory, entry.type, entry.shape);
    }
    for (ShardStore shard : state.shards) {
      ShardPart part = shard.live();
      all.sharded(shard.name, part.memory, shard.type, part.ranges, shard.partition.elements());
    }
    return all;
  }

  /** A checkpoint that a plain program wrote does not give a size. */
  private static int sizeIn(Checkpoint checkpoint, Group group) {
    String size = checkpoint.metadata().getOrDefault(SIZE, "");
    return size.matches("[1-9]\\d{0,8}") ? Integer.parseInt(size) : group.size();
  }

  /** Returns whether the call has failed. */
  private static boolean warnIfFails(Group group, Runnable call) {
    try {
      call.run();
      return false;
    } catch (CheckpointException e) {
      if (group.rank() == 0) {
        Checkpoints.warn("the job goes on, but " + e.getMessage());
      }
      return true;
    }
  }
}
