package dev.weft.train;

import dev.weft.Group;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All state of one rank of an elastic job, and the commit that it holds.
 *
 * <p>A commit has two phases. Each member <em>prepares</em>, and enters a collective. One that gets
 * through it knows that all have prepared, and commits. One that fails in it leaves its state alone
 * until it has met the survivors, and commits then if any of them has. So one copy is enough.
 */
final class JobState implements AutoCloseable {
  final ReplicatedState replicated;

  /** In the order of their names. */
  final List<ShardStore> shards = new ArrayList<>();

  JobProgress progress = JobProgress.NONE;

  private CommitId committed = CommitId.NONE;
  private CommitId prepared = CommitId.NONE;

  /** Whether the program's replicated memory may differ from the committed copy. */
  private boolean dirty;

  JobState(Supplier<Arena> arenas) {
    replicated = new ReplicatedState(arenas);
  }

  void add(ShardStore store) {
    shards.add(store);
    shards.sort(Comparator.comparing(each -> each.name));
  }

  boolean has(String name) {
    return replicated.has(name) || shards.stream().anyMatch(store -> store.name.equals(name));
  }

  /** What has been declared, as messages show it. */
  Map<String, String> description() {
    Map<String, String> all = new TreeMap<>();
    for (StateEntry entry : replicated.entries()) {
      all.put("the state '" + entry.name + "'", entry.description());
    }
    for (ShardStore store : shards) {
      all.put(
          "the state '" + store.name + "'",
          store.partition.elements() + " sharded elements of " + store.type);
    }
    return all;
  }

  CommitId committed() {
    return committed;
  }

  CommitId prepared() {
    return prepared;
  }

  void markDirty() {
    dirty = true;
  }

  void prepare(Group group, CommitId next) {
    for (int i = 0; i < shards.size(); i++) {
      shards.get(i).prepare(group);
    }
    prepared = next;
  }

  void commitPrepared() {
    replicated.commit();
    for (int i = 0; i < shards.size(); i++) {
      shards.get(i).commit();
    }
    committed = prepared;
    prepared = CommitId.NONE;
    dirty = false;
  }

  void discardPrepared() {
    prepared = CommitId.NONE;
  }

  /** Takes the program's replicated memory as it is for a commit, with no sharded parts yet. */
  void commitReplicated(CommitId id) {
    replicated.commit();
    replace(id);
    dirty = false;
  }

  /** Takes a copy from other members for a commit, with no sharded parts yet. */
  void adopt(CommitId id, ReplicatedState.Copy copy) {
    replicated.replaceCommitted(copy);
    replace(id);
    dirty = true;
  }

  void restoreReplicated() {
    if (dirty && committed.exists()) {
      replicated.restore();
      dirty = false;
    }
  }

  /** Puts back all that this rank can without its peers. */
  void restoreLocally() {
    restoreReplicated();
    shards.forEach(ShardStore::restore);
  }

  /** The name of a state that the program has changed since the commit, if there is one. */
  @Nullable String firstChanged() {
    return shards.stream()
        .filter(ShardStore::hasChanged)
        .map(store -> store.name)
        .findFirst()
        .orElseGet(replicated::firstChanged);
  }

  @Override
  public void close() {
    replicated.close();
    shards.forEach(ShardStore::close);
  }

  private void replace(CommitId id) {
    shards.forEach(ShardStore::dropAllParts);
    committed = id;
  }
}
