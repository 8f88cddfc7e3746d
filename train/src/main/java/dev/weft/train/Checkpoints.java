package dev.weft.train;

import dev.weft.Group;
import dev.weft.train.CheckpointFolder.Entry;
import dev.weft.train.CheckpointWriter.Outcome;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A job's checkpoints, in a folder that all its hosts share. All ranks write a checkpoint together
 * while training goes on. It is complete or absent after a crash at any moment, and any number of
 * ranks can load it.
 *
 * {@snippet :
 * CheckpointState state = new CheckpointState().replicated("weights", weights, DType.F32);
 * try (Checkpoints checkpoints = Checkpoints.in(Path.of("run"))) {
 *   long step = checkpoints.load(world, state).map(Checkpoint::step).orElse(0L);
 *   while (step < steps) {
 *     train(step++);
 *     if (step % 1000 == 0 || step == steps) {
 *       checkpoints.save(world, step, state);
 *     }
 *   }
 *   checkpoints.await(world);
 * }
 * }
 *
 * <p>Every rank of the group makes the calls that take one. The group may differ from call to call,
 * and may shrink or grow during a write. An instance is for one rank, and one thread at a time.
 */
public final class Checkpoints implements AutoCloseable {
  static final int DEFAULT_KEEP = 3;
  private static final String COMPLETE = "complete";

  private final CheckpointFolder folder;
  private final CheckpointWriter writer;
  private boolean closed;

  private Checkpoints(Path folder, int keep) {
    this.folder = new CheckpointFolder(folder.toAbsolutePath());
    writer = new CheckpointWriter(keep);
  }

  /**
   * Does the same as {@link #in(Path, int)}, and keeps 3 checkpoints.
   *
   * @param folder the folder, which is created when it is first needed
   * @return the checkpoints, which the caller closes
   */
  public static Checkpoints in(Path folder) {
    return in(folder, DEFAULT_KEEP);
  }

  /**
   * Names the folder. The call is local, and touches no file.
   *
   * @param folder the folder, which is created when it is first needed
   * @param keep how many of the newest checkpoints stay when a new one is complete, at least 1
   * @return the checkpoints, which the caller closes
   */
  public static Checkpoints in(Path folder, int keep) {
    if (keep < 1) {
      throw new IllegalArgumentException("at least 1 checkpoint must be kept, not " + keep);
    }
    return new Checkpoints(Checks.notNull(folder, "folder"), keep);
  }

  /**
   * Starts a checkpoint. It waits for the save before, copies this rank's share of the state, and
   * returns while a thread writes the copy.
   *
   * @param group the ranks that hold the state
   * @param step the number of steps that are done, at least that of the folder's newest checkpoint
   * @param state what to save, which may change as soon as the call has returned
   * @throws CheckpointException if this save cannot start, or the one before could not be written.
   *     Nothing has been started, and the call may be repeated
   */
  public void save(Group group, long step, CheckpointState state) {
    requireStep(step);
    Group saving = begin(group, "save", state, false);
    String problem = "cannot save step " + step + " in " + folder.path();
    finishLatest(saving).ifPresent(lost -> warnOnce(saving, lost));
    requireSameCall(saving, "a save of step " + step, state);
    CheckpointPlan plan = CheckpointPlan.agree(saving, step, state);
    String name = newSharedDraft(saving, problem, () -> prepare(step));
    writer.start(new CheckpointDraft(folder, name, plan), saving.rank(), state);
  }

  /**
   * Waits until the latest save is complete and on the disk.
   *
   * @param group the ranks that are left of those that saved, and any newcomers
   * @throws CheckpointException if it could not be written, or a rank was lost before it had
   *     written its file. Each save's failure is thrown once
   */
  public void await(Group group) {
    requireOpen();
    Optional<String> lost =
        finishLatest(Checks.notNull(group, "group").labelled("checkpoint wait"));
    if (lost.isPresent()) {
      throw new CheckpointException(lost.get() + "; save again");
    }
  }

  /**
   * Loads the newest checkpoint that is not damaged. The damaged ones after it are named in a
   * warning and in the result, and are renamed so that their steps can be saved again.
   *
   * @param group the ranks that are to hold the state, which may be any number
   * @param state what to fill. It changes only once a checkpoint has been verified
   * @return the checkpoint, or nothing if the folder has none
   * @throws CheckpointException if the state does not match the checkpoint, all checkpoints are
   *     damaged, a file cannot be read, or the ranks do not share the folder
   */
  public Optional<Checkpoint> load(Group group, CheckpointState state) {
    Group loading = beginLoad(group, "a load", state);
    List<Entry> entries = listTogether(loading);
    if (entries.isEmpty()) {
      requireUsable(loading);
      return Optional.empty();
    }
    Checkpoint loaded = loadFirstIntact(loading, entries, state);
    if (loading.rank() == 0) {
      setAside(entries, loaded);
    }
    return Optional.of(loaded);
  }

  /**
   * Loads the checkpoint of one step, and changes nothing in the folder.
   *
   * @param group the ranks that are to hold the state, which may be any number
   * @param step one of the {@link #steps}
   * @param state what to fill. It changes only once the checkpoint has been verified
   * @return the checkpoint
   * @throws CheckpointException as {@link #load(Group, CheckpointState)} does, and if that
   *     checkpoint is absent or damaged
   */
  public Checkpoint load(Group group, long step, CheckpointState state) {
    requireStep(step);
    Group loading = beginLoad(group, "a load of step " + step, state);
    List<Entry> all = listTogether(loading);
    List<Entry> entries = all.stream().filter(entry -> entry.step() == step).toList();
    if (entries.isEmpty()) {
      throw new CheckpointException(
          folder.path() + " has no checkpoint of step " + step + "; it has " + stepsOf(all));
    }
    return loadFirstIntact(loading, entries, state);
  }

  /**
   * Lists the checkpoints, without verifying them. The call is local.
   *
   * @return their steps, in ascending order
   * @throws CheckpointException if the folder cannot be read
   */
  public List<Long> steps() {
    try {
      return stepsOf(folder.list());
    } catch (IOException e) {
      throw new CheckpointException("cannot list the checkpoints: " + RankReports.explain(e));
    }
  }

  /**
   * Waits for this rank's write, and frees its copy of the state. The call is local. A save is
   * complete once all its ranks have closed. Closing twice does nothing.
   *
   * @throws CheckpointException if this rank's write failed, and no call has said so
   */
  @Override
  public void close() {
    closed = true;
    Optional<Outcome> failed = writer.await().filter(outcome -> !outcome.failure().isEmpty());
    writer.forget();
    writer.close();
    if (failed.isPresent()) {
      throw new CheckpointException(notWritten(failed.get().step(), "", failed.get().failure()));
    }
  }

  boolean isWriting() {
    return writer.isWriting();
  }

  static void warn(String message) {
    System.getLogger("dev.weft.checkpoint").log(Level.WARNING, message);
  }

  private static void warnOnce(Group group, String message) {
    if (group.rank() == 0) {
      warn(message);
    }
  }

  private Group begin(Group group, String call, CheckpointState state, boolean forWriting) {
    requireOpen();
    Checks.notNull(state, "state").requireAccess(forWriting);
    return Checks.notNull(group, "group").labelled("checkpoint " + call);
  }

  private Group beginLoad(Group group, String call, CheckpointState state) {
    Group loading = begin(group, "load", state, true);
    // A save that is under way may become the newest checkpoint.
    var unused = writer.await();
    requireSameCall(loading, call + (state.ignoresOthers() ? " with ignoreOthers()" : ""), state);
    return loading;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("these checkpoints are closed; call Checkpoints.in again");
    }
  }

  private static void requireStep(long step) {
    if (step < 0 || step > CheckpointFolder.LAST_STEP) {
      throw new IllegalArgumentException("a step is at least 0 and below 10^18, not " + step);
    }
  }

  private static void requireSameCall(Group group, String call, CheckpointState state) {
    List<String> facts = new ArrayList<>(List.of(call));
    for (HeldTensor held : state.held().values()) {
      facts.add(held.tensor() + (held.isSharded() ? ", sharded" : ", replicated"));
    }
    try {
      RankComparison.requireSame(
          group,
          "checkpoint state",
          facts,
          "the ranks disagree about a checkpoint",
          "give every rank the same step and the same tensors");
    } catch (ReplicaMismatchException e) {
      // A loop that recovers from a WeftException would meet this one again and again.
      throw new CheckpointException(String.valueOf(e.getMessage()));
    }
  }

  /** Throws if a rank could not write. Returns what happened if a rank was lost instead. */
  private Optional<String> finishLatest(Group group) {
    String mine =
        writer
            .await()
            .map(o -> o.step() + " " + (o.isComplete() ? COMPLETE : o.failure()))
            .orElse("");
    RankReports reports = RankReports.gather(group, "", () -> mine);
    writer.forget();
    List<String> outcomes = reports.results().stream().filter(r -> !r.isEmpty()).toList();
    for (String outcome : outcomes) {
      String[] parts = outcome.split(" ", 2);
      if (!parts[1].isEmpty() && !parts[1].equals(COMPLETE)) {
        throw new CheckpointException(
            notWritten(Long.parseLong(parts[0]), " on " + reports.ranksWith(outcome), parts[1]));
      }
    }
    return outcomes.isEmpty() || outcomes.stream().anyMatch(outcome -> outcome.endsWith(COMPLETE))
        ? Optional.empty()
        : Optional.of(
            ("the checkpoint of step " + outcomes.getFirst().trim() + " in " + folder.path())
                + " is incomplete, since a rank was lost or another job uses the folder");
  }

  private String notWritten(long step, String where, String cause) {
    return ("the checkpoint of step " + step + " could not be written to " + folder.path())
        + (where + ": " + cause + "; the earlier ones are intact, so mend that and save again");
  }

  /** Rank 0's part of starting a save. */
  private String prepare(long step) throws IOException {
    folder.removeLeftovers();
    List<Entry> entries = folder.list();
    if (!entries.isEmpty() && entries.getFirst().step() > step) {
      // Pruning would otherwise remove either this run's checkpoints or the other's.
      throw new IOException(
          ("it has the later checkpoint " + entries.getFirst().name())
              + "; load that one, move it away, or use another folder");
    }
    return folder.newDraft(folder.next(step));
  }

  /** Rank 0 makes a draft, and every rank must see it. */
  private String newSharedDraft(Group group, String problem, RankReports.Task make) {
    RankReports.Task mine = group.rank() == 0 ? make : () -> "";
    String name = RankReports.gather(group, problem, mine).results().getFirst();
    try {
      requireSeenByAll(group, problem, name);
    } catch (CheckpointException e) {
      removeDraft(group, name);
      throw e;
    }
    return name;
  }

  /** A job learns as it starts, and not at its first save, that the folder will not do. */
  private void requireUsable(Group group) {
    String problem = "cannot keep checkpoints in " + folder.path();
    removeDraft(group, newSharedDraft(group, problem, () -> folder.newDraft(new Entry(0, 0))));
  }

  private void removeDraft(Group group, String name) {
    try {
      if (group.rank() == 0) {
        folder.remove(name);
      }
    } catch (IOException e) {
      // It is empty, and the next save tries again.
    }
  }

  private void requireSeenByAll(Group group, String problem, String name) {
    boolean seen = Files.exists(folder.path().resolve(name));
    RankReports reports = RankReports.gather(group, problem, () -> Boolean.toString(seen));
    if (reports.results().contains("false") && reports.results().contains("true")) {
      throw new CheckpointException(
          (problem + ": " + reports.ranksWith("false") + " cannot see " + name + ", which ")
              + (reports.ranksWith("true") + " can; give every rank the same folder, on a file")
              + " system that all hosts share");
    }
  }

  /** All ranks look, lest a rank 0 with a folder of its own make the job start from nothing. */
  private List<Entry> listTogether(Group group) {
    RankReports lists =
        RankReports.gather(
            group,
            "cannot list the checkpoints",
            () -> folder.list().stream().map(Entry::name).collect(Collectors.joining(" ")));
    return lists.results().stream()
        .distinct()
        .flatMap(list -> Arrays.stream(list.split(" ", -1)))
        .flatMap(name -> Entry.parse(name).stream())
        .distinct()
        .sorted(Entry.NEWEST_FIRST)
        .toList();
  }

  private Checkpoint loadFirstIntact(Group group, List<Entry> entries, CheckpointState state) {
    List<String> damaged = new ArrayList<>();
    for (Entry entry : entries) {
      requireSeenByAll(group, "cannot load from " + folder.path(), entry.name());
      CheckpointLoader loader = new CheckpointLoader(group, folder, entry, state);
      Optional<String> damage = loader.verify();
      if (damage.isEmpty()) {
        return loader.load(damaged);
      }
      damaged.add(entry.name() + " is damaged: " + damage.get());
    }
    throw new CheckpointException(
        ("cannot load from " + folder.path() + ": " + String.join("; ", damaged))
            + "; restore a copy, or move the damaged folders away to go on without them");
  }

  private void setAside(List<Entry> entries, Checkpoint loaded) {
    for (int i = 0; i < loaded.damaged().size(); i++) {
      warn(
          ("in " + folder.path() + ", " + loaded.damaged().get(i))
              + ("; loaded " + loaded.folder().getFileName() + " instead"));
      try {
        folder.setAside(entries.get(i));
      } catch (IOException e) {
        warn("cannot rename a damaged checkpoint: " + RankReports.explain(e));
      }
    }
  }

  private static List<Long> stepsOf(List<Entry> entries) {
    return entries.stream().map(Entry::step).distinct().sorted().toList();
  }
}
