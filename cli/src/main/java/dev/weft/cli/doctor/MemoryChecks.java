package dev.weft.cli.doctor;

import dev.weft.WeftException;
import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.HostFacts;
import java.math.BigInteger;
import java.util.List;

/** Checks that memory can be shared between ranks, and that enough can be locked for RDMA. */
final class MemoryChecks {
  private static final int CAP_IPC_LOCK = 14;

  private MemoryChecks() {}

  static CheckResult sharedMemory(Machine machine) {
    String name = "shared_memory";
    try {
      if (!HostFacts.canShareMemory()) {
        return CheckResult.lacking(
            name,
            machine.insistsOn("shm") ? Status.FAILED : Status.WARNING,
            "memory cannot be shared, so ranks on this host must use TCP",
            "run on 64-bit Linux with native access, and allow memfd_create or mount /dev/shm");
      }
    } catch (WeftException e) {
      return CheckResult.lacking(
          name, Status.FAILED, String.valueOf(e.getMessage()), "free memory or raise its limit");
    }
    String policy = machine.read("sys/kernel/mm/transparent_hugepage/shmem_enabled");
    return CheckResult.ok(
            name, "works, with " + Machine.size(HostFacts.availableMemory()) + " available")
        .with(
            policy.contains("[")
                ? List.of("huge page policy: " + policy.replaceAll(".*\\[(\\w+)].*", "$1"))
                : List.of());
  }

  static CheckResult memlock(Machine machine) {
    String name = "memlock";
    String limit = machine.field("proc/self/limits", "Max locked memory").split(" +", -1)[0];
    if (limit.equals("unlimited")) {
      return CheckResult.ok(name, limit);
    }
    if (!limit.matches("\\d{1,18}")) {
      return CheckResult.lacking(
          name, Status.ABSENT, "the limit is unknown without /proc", "see ulimit -l");
    }
    String size = Machine.size(Long.parseLong(limit));
    String capabilities = machine.field("proc/self/status", "CapEff:");
    if (capabilities.matches("\\p{XDigit}+")
        && new BigInteger(capabilities, 16).testBit(CAP_IPC_LOCK)) {
      return CheckResult.ok(name, size + ", which CAP_IPC_LOCK lifts for this user");
    }
    if (machine.list(VerbsCheck.DEVICES).isEmpty()) {
      return CheckResult.ok(name, size + ", which matters only for RDMA");
    }
    return CheckResult.lacking(
        name,
        Status.WARNING,
        size + " limits the memory that RDMA can register",
        "ulimit -l unlimited (limits.conf: memlock; systemd: LimitMEMLOCK=infinity;"
            + " Docker: --ulimit memlock=-1)");
  }
}
