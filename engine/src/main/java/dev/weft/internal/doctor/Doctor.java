package dev.weft.internal.doctor;

import dev.weft.Config;
import dev.weft.WeftException;
import dev.weft.internal.config.Variables;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.doctor.CheckResult.Status;
import dev.weft.internal.doctor.DoctorReport.Difference;
import dev.weft.internal.group.TransportProbe;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.transport.verbs.VerbsTransport;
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
  public static boolean examine(Config config, Consumer<DoctorReport> report) {
    Machine machine = new Machine(Path.of("/"), new Variables(config.variables()));
    List<CheckResult> findings = checkMachine(machine, config);
    try (TransportProbe wires = new TransportProbe(config)) {
      DoctorReport diagnosis = checkJob(wires, findings);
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
      findings.add(CheckResult.lacking(JOB, Status.FAILED, String.valueOf(e.getMessage()), remedy));
      report.accept(new DoctorReport(findings, List.of(), List.of()));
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
            VerbsCheck.run(machine, () -> VerbsTransport.deviceNames(machine.variables())),
            CudaCheck.run(),
            PjrtCheck.run(machine)));
  }

  private static DoctorReport checkJob(TransportProbe wires, List<CheckResult> own) {
    ControlPlane control = wires.job();
    if (control.size() == 1) {
      List<CheckResult> findings = new ArrayList<>(own);
      findings.add(CheckResult.ok(JOB, "one rank; start this under a launcher to measure links"));
      return new DoctorReport(findings, List.of(), List.of());
    }
    List<List<CheckResult>> byRank = gather(control, own);
    Duration patience = Collections.min(List.of(PATIENCE, control.timeout()));
    List<LinkReading> links =
        new AllLinksProbe(
                control, peer -> wires.between(control.rank(), peer), patience, wires.isCrowded())
            .run();
    List<CheckResult> findings = new ArrayList<>(byRank.getFirst());
    findings.add(CheckResult.ok(JOB, control.size() + " ranks joined"));
    findings.add(summarise(links));
    return new DoctorReport(findings, differences(control, byRank), links);
  }

  /** A launcher may end rank 0 as soon as another rank exits with a fault. */
  private static void awaitReport(ControlPlane control) {
    try {
      control.allGather(new byte[0]);
    } catch (WeftException e) {
      System.getLogger("dev.weft").log(System.Logger.Level.DEBUG, "a rank left early", e);
    }
  }

  private static List<List<CheckResult>> gather(ControlPlane control, List<CheckResult> own) {
    MessageEncoder out = new MessageEncoder();
    own.forEach(finding -> finding.encode(out));
    return control.allGather(out.toBytes()).stream()
        .map(MessageDecoder::new)
        .map(in -> own.stream().map(_ -> CheckResult.decode(in)).toList())
        .toList();
  }

  private static List<Difference> differences(
      ControlPlane control, List<List<CheckResult>> byRank) {
    List<Difference> differences = new ArrayList<>();
    for (int rank = 1; rank < byRank.size(); rank++) {
      for (int check = 0; check < byRank.getFirst().size(); check++) {
        CheckResult finding = byRank.get(rank).get(check);
        if (finding.status() != byRank.getFirst().get(check).status()) {
          differences.add(new Difference(rank, control.hostName(rank), finding));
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
