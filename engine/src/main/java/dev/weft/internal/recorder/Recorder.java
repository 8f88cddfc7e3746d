package dev.weft.internal.recorder;

import dev.weft.internal.config.RecorderSettings;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpFiles;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.DumpOrigin.Trigger;
import dev.weft.internal.recorder.dump.DumpRequest;
import dev.weft.internal.recorder.dump.JobMembers;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import dev.weft.internal.recorder.dump.StackFrame;
import dev.weft.internal.recorder.dump.TraceFolder;
import dev.weft.internal.text.Printable;
import dev.weft.internal.text.ShellWord;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The flight recorder of one rank, shared by its groups and threads. */
public final class Recorder implements AutoCloseable {
  /** Failures this soon after a signal come from peers that the same signal has ended. */
  private static final long AFTER_SIGNAL_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** An elastic job may outlive thousands of failures, whose dumps would fill the disk. */
  private static final int KEPT_EPOCHS = 16;

  /** By then the survivors of a failure are at work again. */
  private static final long DEFERRAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final Failure NO_FAILURE = new Failure("", RecordedVerdict.NONE, CallSlot.NEVER);

  final CallRingBuffer ring;
  final boolean stacks;
  final int rank;
  private final int worldSize;
  private final String host;
  private final long jobId;
  private final TraceFolder folder;
  private final Thread creator = Thread.currentThread();
  private final long startedAt = System.nanoTime();
  private final Set<GroupLog> openGroups = ConcurrentHashMap.newKeySet();
  private final AtomicLong groupCount = new AtomicLong();
  private final RequestWatcher watcher;
  private boolean closed;
  private long issuedAtLastFailure = -1;
  private volatile long earlierEpochs;
  private volatile boolean defers;

  /** A failure's dump that has been taken, but not written yet. */
  private @Nullable Dump deferred;

  private long deferredSince;
  private boolean rehearsed;
  private long signalledAt = CallSlot.NEVER;
  private volatile Failure failure = NO_FAILURE;
  private volatile @Nullable Supplier<JobMembers> members;

  /** The latest failure, which later dumps repeat because they replace its files. */
  private record Failure(String reason, RecordedVerdict verdict, long nanos) {}

  private Recorder(RecorderSettings settings, int rank, int worldSize, String host, long jobId) {
    this.ring = new CallRingBuffer(settings.entries());
    this.stacks = settings.stacks();
    this.folder = TraceFolder.of(settings.folder());
    this.rank = rank;
    this.worldSize = worldSize;
    this.host = host;
    this.jobId = jobId;
    this.watcher = new RequestWatcher(this, folder.path());
  }

  /**
   * Starts recording, and watching for requests from outside. Nothing is written before a dump.
   *
   * @param settings what to record, and where dumps go
   * @param rank this rank in the world
   * @param worldSize the number of ranks
   * @param host this rank's host name
   * @param jobId equal on all ranks of a job, and different between jobs
   */
  public static Recorder start(
      RecorderSettings settings, int rank, int worldSize, String host, long jobId) {
    Recorder recorder = new Recorder(settings, rank, worldSize, host, jobId);
    recorder.watcher.start();
    return recorder;
  }

  /** Sets who tells each dump what is known of the other ranks at that moment. */
  public void describeMembersWith(Supplier<JobMembers> source) {
    members = source;
  }

  /**
   * Says that the job is elastic, and so expects to go on after a failure. Writing a dump takes
   * longer than that recovery, so it is put off for a moment.
   *
   * @param epochs so many job ids before this one belong to earlier epochs of the same job
   */
  public void markElastic(long epochs) {
    earlierEpochs = epochs;
    defers = true;
  }

  /** Writes the dump that was put off, if there is one. A failure is logged. */
  public synchronized void writeDeferred() {
    Dump dump = deferred;
    deferred = null;
    try {
      if (dump != null) {
        store(dump, folder);
        if (earlierEpochs > KEPT_EPOCHS) {
          DumpFiles.delete(folder.path(), jobId - earlierEpochs, earlierEpochs - KEPT_EPOCHS);
        }
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      System.getLogger("dev.weft.recorder").log(Level.WARNING, whyNoDump(e));
    }
  }

  /** Called twice a second. */
  synchronized void tick() {
    if (defers && !rehearsed) {
      // Links the code that takes a dump, for which the first failure would have to wait.
      rehearsed = true;
      capture();
    }
    if (System.nanoTime() - deferredSince > DEFERRAL_NANOS) {
      writeDeferred();
    }
  }

  /** Whether the dumps of failures are put off. */
  public boolean defers() {
    return defers;
  }

  /** Adds a group. Its name is the same on all members, and "0" for the world. */
  public GroupLog register(String name, String description, int[] worldRanks, Duration timeout) {
    GroupLog log =
        new GroupLog(this, groupCount.getAndIncrement(), name, description, worldRanks, timeout);
    openGroups.add(log);
    return log;
  }

  /** Where dumps go on a failure or a request from outside. */
  public Path folder() {
    return folder.path();
  }

  /**
   * Writes this rank's dump in both encodings, each atomically.
   *
   * @throws UncheckedIOException if the folder cannot be created or written
   */
  public void dump(Path target, boolean activeOnly) {
    try {
      write(new TraceFolder(target, false), Trigger.API, "", activeOnly);
    } catch (IOException e) {
      throw new UncheckedIOException(cannotWrite(target, e), e);
    }
  }

  /**
   * Writes this rank's dump, unless one for a failure already holds every call, or one for a signal
   * shows the job before it began to end. Never throws.
   *
   * @return a sentence that says where the dumps are, or why there is none
   */
  public synchronized String dumpOnFailure(String reason, RecordedVerdict verdict) {
    try {
      long issued = ring.issued();
      long now = System.nanoTime();
      boolean ending = signalledAt != CallSlot.NEVER && now - signalledAt < AFTER_SIGNAL_NANOS;
      if (issued != issuedAtLastFailure && !ending) {
        failure = new Failure(reason, verdict, now);
        if (defers) {
          deferredSince = deferred == null ? now : deferredSince;
          deferred = capture(Trigger.FAILURE, "", false);
        } else {
          write(folder, Trigger.FAILURE, "", false);
        }
        issuedAtLastFailure = issued;
      }
      return whereDumpsAre();
    } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError e) {
      return whyNoDump(e);
    }
  }

  /**
   * Writes the dump of a rank that a signal is ending, unless one for a failure already holds every
   * call. Never throws.
   *
   * @return a sentence that says where the dumps are, or why there is none
   */
  public synchronized String dumpOnSignal() {
    writeDeferred();
    try {
      if (ring.issued() != issuedAtLastFailure) {
        write(folder, Trigger.SIGNAL, "", false);
        signalledAt = System.nanoTime();
      }
      return whereDumpsAre();
    } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError e) {
      return whyNoDump(e);
    }
  }

  /** The time since the latest call was made or, if it has ended, since its end. */
  public long nanosSinceLatestCall() {
    CallSlot latest = ring.latest();
    if (latest == null) {
      return ring.issued() == 0 ? System.nanoTime() - startedAt : 0;
    }
    return System.nanoTime()
        - (CallSlot.isFinished(latest.get()) ? latest.endedAt : latest.createdAt);
  }

  /** Where the thread that made the latest call is now, from the user's frame on. */
  public List<StackFrame> stackOfLatestCaller() {
    CallSlot latest = ring.latest();
    return new Snapshot(latest == null ? List.of() : List.of(latest)).currentStack(creator);
  }

  /** A dump for someone who fetches it. It waits for no file system. */
  public Dump capture() {
    return capture(Trigger.REQUEST, "", false);
  }

  /** Stops watching for requests, and waits for a dump that is being written. */
  @Override
  public synchronized void close() {
    closed = true;
    watcher.stop();
  }

  void forget(GroupLog log) {
    openGroups.remove(log);
  }

  /** Writes the dump that a request asks for. A failure is logged, since nobody could catch it. */
  public synchronized void dumpOnRequest(DumpRequest request) {
    writeDeferred();
    try {
      if (!closed) {
        write(folder, Trigger.REQUEST, request.token(), request.activeOnly());
      }
    } catch (IOException | RuntimeException e) {
      System.getLogger("dev.weft.recorder").log(Level.WARNING, cannotWrite(folder.path(), e));
    }
  }

  private synchronized void write(
      TraceFolder target, Trigger trigger, String token, boolean activeOnly) throws IOException {
    store(capture(trigger, token, activeOnly), target);
  }

  private static void store(Dump dump, TraceFolder target) throws IOException {
    target.create();
    DumpFiles.write(dump, target.path());
  }

  private Dump capture(Trigger trigger, String token, boolean activeOnly) {
    Snapshot snapshot = new Snapshot(ring.snapshot());
    Failure latest = failure;
    Supplier<JobMembers> source = members;
    JobMembers known = source == null ? JobMembers.UNKNOWN : source.get();
    int listed = known.hosts().values().stream().mapToInt(List::size).sum();
    DumpOrigin origin =
        new DumpOrigin(
            job(),
            Math.max(worldSize, listed),
            host,
            ProcessHandle.current().pid(),
            snapshot.epochNanos(System.nanoTime()),
            trigger,
            token,
            activeOnly,
            latest.reason(),
            snapshot.epochNanos(latest.nanos()),
            snapshot.currentStack(creator),
            latest.verdict(),
            known);
    return snapshot.toDump(rank, origin, List.copyOf(openGroups));
  }

  /** The command names the job, since a later one may write to the same folder. */
  private String whereDumpsAre() {
    Path path = folder.path();
    return "Flight recorder dumps are in %s; run: weft trace analyze %s --job %s"
        .formatted(Printable.of(path.toString()), ShellWord.of(path), job());
  }

  private String whyNoDump(Throwable cause) {
    return cannotWrite(folder.path(), cause)
        + "; set WEFT_TRACE_DIR to a folder that it can write.";
  }

  private String job() {
    return HexFormat.of().toHexDigits(jobId);
  }

  private String cannotWrite(Path target, Throwable cause) {
    return "Rank %s could not write its flight recorder dump to %s (%s)"
        .formatted(rank, Printable.of(target.toString()), AtomicFiles.explain(cause));
  }
}
