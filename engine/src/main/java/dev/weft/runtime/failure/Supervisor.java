package dev.weft.runtime.failure;

import dev.weft.bootstrap.Job;
import dev.weft.recorder.Recorder;
import org.jspecify.annotations.Nullable;

/** One rank's view of failures in all of its groups. */
public final class Supervisor implements AutoCloseable {
  private final Job job;
  private final Recorder recorder;

  public Supervisor(Job job, Recorder recorder) {
    this.job = job;
    this.recorder = recorder;
  }

  /** Starts watching a group, which was split from {@code parent} unless that is null. */
  public Watch watch(GroupId group, @Nullable Watch parent) {
    return new Watch(group, job, recorder);
  }

  @Override
  public void close() {}
}
