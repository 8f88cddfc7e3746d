package dev.weft.runtime;

import dev.weft.Config;
import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Peers;
import dev.weft.recorder.Recorder;
import dev.weft.runtime.failure.Supervisor;
import dev.weft.settings.Variables;
import dev.weft.transport.Transport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What all the groups of one rank share. It leaves the job when the last of them closes. */
final class Rank {
  final Job job;
  final Recorder recorder;
  final Supervisor supervisor;
  final Hosts hosts;
  final Routes routes;
  final boolean reproducible;

  private final Cleanup closers = new Cleanup();
  private int users = 1;

  /** Joins the job. The caller is the first user. */
  Rank(Config config, @Nullable Function<Peers, Transport> fabric) {
    Variables variables = new Variables(config.variables());
    for (String warning : variables.warnings()) {
      System.getLogger("dev.weft").log(System.Logger.Level.WARNING, warning);
    }
    reproducible = variables.flag("WEFT_REPRODUCIBLE", false);
    Routes.Choice choice = fabric == null ? Routes.Choice.read(variables) : Routes.Choice.VERBS;
    job = Job.join(config);
    closers.add(job::close);
    try {
      recorder =
          Recorder.start(variables, job.rank(), job.size(), job.hostName(job.rank()), job.jobId());
      closers.add(recorder::close);
      supervisor = new Supervisor(job, recorder);
      closers.add(supervisor::close);
      hosts =
          new Hosts(
              job,
              "WEFT_TRANSPORT="
                  + choice.describe()
                  + " and WEFT_REPRODUCIBLE="
                  + (reproducible ? 1 : 0));
      routes = new Routes(job, choice, fabric);
      closers.add(routes::close);
      closers.add(supervisor::awaitDeliveries);
    } catch (RuntimeException | Error e) {
      try {
        job.failIfExhausted(e);
      } finally {
        closers.run();
      }
      throw e;
    }
  }

  synchronized void retain() {
    users++;
  }

  void release() {
    synchronized (this) {
      if (--users > 0) {
        return;
      }
    }
    closers.run();
  }
}
