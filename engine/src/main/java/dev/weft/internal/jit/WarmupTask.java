package dev.weft.internal.jit;

/** Work that gets some code compiled in the background, for all ranks of the JVM. */
public abstract class WarmupTask {
  /**
   * False once the task has ended, or somebody has waited for it in vain. It is written without a
   * lock, since a lost update costs only time.
   */
  boolean worthWaiting = true;

  private final WarmupQueue queue;

  protected WarmupTask() {
    this(WarmupQueue.SHARED);
  }

  WarmupTask(WarmupQueue queue) {
    this.queue = queue;
  }

  /**
   * Runs the code until it is compiled, and then puts it to use. Only one task runs at a time.
   *
   * @return false if the attempt failed, but a later one may succeed
   */
  protected abstract boolean warmUp();

  /** Called in place of {@link #warmUp} if no thread could be started. It must not allocate. */
  protected abstract void postpone();

  /** Queues the task, unless it is queued already or needs no further attempt. */
  public final void request() {
    queue.request(this);
  }

  /** Waits until the task is neither queued nor running, and returns false if time ran out. */
  public final boolean await(long nanos) throws InterruptedException {
    return queue.await(this, nanos);
  }
}
