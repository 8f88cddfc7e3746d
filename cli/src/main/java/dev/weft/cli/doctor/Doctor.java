package dev.weft.cli.doctor;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.cli.doctor.DoctorReport.Difference;
import dev.weft.internal.config.Settings;
import dev.weft.internal.probe.HostFacts;
import dev.weft.internal.probe.JobProbe;
import dev.weft.internal.probe.LinkReading;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Checks this machine and, under a launcher, the other ranks' machines and all links. */
final class Doctor {
  private static final String JOB = "job";
  private static final String LINKS = "links";

  private Doctor() {}

  /**
   * Runs all checks.
   *
   * @param printer gets the report on rank 0, before any rank returns; or on every rank that could
   *     not finish with the others
   * @return whether no check failed on any rank
   */
  static boolean examine(Config config, Consumer<DoctorReport> printer) {
    Machine machine = new Machine(Path.of("/"), new Settings(config.variables()));
    List<CheckResult> results = checkMachine(machine, config);
    try (JobProbe job = new JobProbe(config)) {
      results.add(NcclChecks.path(machine, job));
      DoctorReport report = checkJob(job, results);
      if (job.rank() == 0) {
        printer.accept(report);
      }
      awaitReport(job);
      return report.isHealthy();
    } catch (IllegalArgumentException | WeftException e) {
      String remedy =
          e instanceof WeftException
              ? "start weft doctor on every rank with one token, and let the ranks reach each other"
              : "correct the variable, or unset it";
      results.add(CheckResult.lacking(JOB, Status.FAILED, String.valueOf(e.getMessage()), remedy));
      printer.accept(new DoctorReport(results, List.of(), List.of()));
      return false;
    }
  }

  private static List<CheckResult> checkMachine(Machine machine, Config config) {
    return new ArrayList<>(
        List.of(
            JvmChecks.jdk(),
            JvmChecks.flags(),
            JvmChecks.vectors(),
            MemoryChecks.sharedMemory(machine),
            MemoryChecks.memlock(machine),
            InterfaceCheck.run(machine),
            TokenCheck.run(config),
            VerbsCheck.run(
                machine,
                () -> HostFacts.rdmaDevices(machine.settings()),
                device -> HostFacts.rdmaRefusal(machine.settings(), device)),
            CudaCheck.run(),
            NcclChecks.library(machine),
            PjrtCheck.run(machine)));
  }

  private static DoctorReport checkJob(JobProbe job, List<CheckResult> own) {
    if (job.size() == 1) {
      List<CheckResult> results = new ArrayList<>(own);
      results.add(CheckResult.ok(JOB, "one rank; start this under a launcher to measure links"));
      return new DoctorReport(results, List.of(), List.of());
    }
    List<List<CheckResult>> byRank = gather(job, own);
    List<LinkReading> links = job.measureLinks();
    List<CheckResult> results = new ArrayList<>(byRank.getFirst());
    results.add(CheckResult.ok(JOB, job.size() + " ranks joined"));
    results.add(summarise(links));
    return new DoctorReport(results, differences(job, byRank), links);
  }

  /** A launcher may end rank 0 as soon as another rank exits with a fault. */
  private static void awaitReport(JobProbe job) {
    try {
      job.allGather(List.of());
    } catch (WeftException e) {
      System.getLogger("dev.weft").log(System.Logger.Level.DEBUG, "a rank left early", e);
    }
  }

  private static List<List<CheckResult>> gather(JobProbe job, List<CheckResult> own) {
    return job.allGather(own.stream().flatMap(CheckResult::toTexts).toList()).stream()
        .map(List::iterator)
        .map(in -> own.stream().map(_ -> CheckResult.fromTexts(in)).toList())
        .toList();
  }

  private static List<Difference> differences(JobProbe job, List<List<CheckResult>> byRank) {
    List<Difference> differences = new ArrayList<>();
    for (int rank = 1; rank < byRank.size(); rank++) {
      for (int check = 0; check < byRank.getFirst().size(); check++) {
        CheckResult result = byRank.get(rank).get(check);
        if (result.status() != byRank.getFirst().get(check).status()) {
          differences.add(new Difference(rank, job.hostName(rank), result));
        }
      }
    }
    return differences;
  }

  static CheckResult summarise(List<LinkReading> links) {
    long dead = links.stream().filter(LinkReading::isDead).count();
    long slow = links.stream().filter(LinkReading::slow).count();
    String summary = links.size() + " measured, " + slow + " slow, " + dead + " dead";
    if (dead > 0) {
      return CheckResult.lacking(
          LINKS, Status.FAILED, summary, "check the dead pairs' cables, routes and firewalls");
    }
    return slow == 0
        ? CheckResult.ok(LINKS, summary)
        : CheckResult.lacking(
            LINKS, Status.WARNING, summary, "check the slow pairs' link speed, MTU and other load");
  }
}
