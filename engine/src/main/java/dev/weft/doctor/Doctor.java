package dev.weft.doctor;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.bootstrap.Decoder;
import dev.weft.bootstrap.Encoder;
import dev.weft.bootstrap.Job;
import dev.weft.doctor.Diagnosis.Difference;
import dev.weft.doctor.Finding.Status;
import dev.weft.runtime.Wires;
import dev.weft.settings.Variables;
import dev.weft.transport.verbs.VerbsTransport;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Checks this machine and, under a launcher, the other ranks' machines and all links. */
public final class Doctor {
  /** How long a link may move nothing before it is dead, unless the job's timeout is shorter. */
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private static final String JOB = "job";
  private static final String LINKS = "links";

  private Doctor() {}

  /**
   * Runs all checks.
   *
   * @param report gets the diagnosis on rank 0, before any rank returns; or on every rank that
   *     could not finish with the others
   * @return whether no check failed on any rank
   */
  public static boolean examine(Config config, Consumer<Diagnosis> report) {
    Machine machine = new Machine(Path.of("/"), new Variables(config.variables()));
    List<Finding> findings = checkMachine(machine, config);
    try (Wires wires = new Wires(config)) {
      Diagnosis diagnosis = checkJob(wires, findings);
      if (wires.job().rank() == 0) {
        report.accept(diagnosis);
      }
      awaitReport(wires.job());
      return diagnosis.isHealthy();
    } catch (IllegalArgumentException | WeftException e) {
      String remedy =
          e instanceof WeftException
              ? "start weft doctor on every rank with one token, and let the ranks reach each other"
              : "correct the variable, or unset it";
      findings.add(Finding.lacking(JOB, Status.FAILED, String.valueOf(e.getMessage()), remedy));
      report.accept(new Diagnosis(findings, List.of(), List.of()));
      return false;
    }
  }

  private static List<Finding> checkMachine(Machine machine, Config config) {
    return new ArrayList<>(
        List.of(
            JvmChecks.jdk(),
            JvmChecks.flags(),
            JvmChecks.vectors(),
            MemoryChecks.sharedMemory(machine),
            MemoryChecks.memlock(machine),
            InterfaceCheck.run(machine),
            TokenCheck.run(config),
            VerbsCheck.run(machine, () -> VerbsTransport.deviceNames(machine.variables())),
            CudaCheck.run(),
            PjrtCheck.run(machine)));
  }

  private static Diagnosis checkJob(Wires wires, List<Finding> own) {
    Job job = wires.job();
    if (job.size() == 1) {
      List<Finding> findings = new ArrayList<>(own);
      findings.add(Finding.ok(JOB, "one rank; start this under a launcher to measure links"));
      return new Diagnosis(findings, List.of(), List.of());
    }
    List<List<Finding>> byRank = gather(job, own);
    Duration patience = Collections.min(List.of(PATIENCE, job.timeout()));
    List<LinkReading> links =
        new LinkSurvey(job, peer -> wires.between(job.rank(), peer), patience, wires.isCrowded())
            .run();
    List<Finding> findings = new ArrayList<>(byRank.getFirst());
    findings.add(Finding.ok(JOB, job.size() + " ranks joined"));
    findings.add(summarise(links));
    return new Diagnosis(findings, differences(job, byRank), links);
  }

  /** A launcher may end rank 0 as soon as another rank exits with a fault. */
  private static void awaitReport(Job job) {
    try {
      job.allGather(new byte[0]);
    } catch (WeftException e) {
      System.getLogger("dev.weft").log(System.Logger.Level.DEBUG, "a rank left early", e);
    }
  }

  private static List<List<Finding>> gather(Job job, List<Finding> own) {
    Encoder out = new Encoder();
    own.forEach(finding -> finding.encode(out));
    return job.allGather(out.toBytes()).stream()
        .map(Decoder::new)
        .map(in -> own.stream().map(_ -> Finding.decode(in)).toList())
        .toList();
  }

  private static List<Difference> differences(Job job, List<List<Finding>> byRank) {
    List<Difference> differences = new ArrayList<>();
    for (int rank = 1; rank < byRank.size(); rank++) {
      for (int check = 0; check < byRank.getFirst().size(); check++) {
        Finding finding = byRank.get(rank).get(check);
        if (finding.status() != byRank.getFirst().get(check).status()) {
          differences.add(new Difference(rank, job.hostName(rank), finding));
        }
      }
    }
    return differences;
  }

  static Finding summarise(List<LinkReading> links) {
    long dead = links.stream().filter(LinkReading::isDead).count();
    long slow = links.stream().filter(LinkReading::slow).count();
    String summary = links.size() + " measured, " + slow + " slow, " + dead + " dead";
    if (dead > 0) {
      return Finding.lacking(
          LINKS, Status.FAILED, summary, "check the dead pairs' cables, routes and firewalls");
    }
    return slow == 0
        ? Finding.ok(LINKS, summary)
        : Finding.lacking(
            LINKS, Status.WARNING, summary, "check the slow pairs' link speed, MTU and other load");
  }
}
