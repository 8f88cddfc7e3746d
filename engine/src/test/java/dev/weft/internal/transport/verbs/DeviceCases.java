package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.verbs.Workload.check;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.transport.verbs.ByteCounts.Way;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/**
 * What {@code scripts/test-rdma} checks. The guest's cables are named in {@code
 * scripts/lib/rdma-guest.sh}: {@code r01a} is rank 0's end of its first cable to rank 1.
 */
final class DeviceCases {
  record Case(String name, int ranks, Map<String, String> variables, Consumer<DeviceJob> body) {}

  private static final List<String> PROFILES = List.of("RC", "UC");
  private static final int LARGE = 70_001;

  private static final String MESH =
      """
      [[null, ["r01a", "r01b"], "r02a"],
       [["r10a", "r10b"], null, ["r12a", "r12b"]],
       ["r20a", ["r21a", "r21b"], null]]
      """;
  private static final String RING_HOSTFILE =
      """
      {"backend": "jaccl-ring", "hosts": [
        {"ssh": "a", "rdma": [null, ["r01a", "r01b"], null, ["r03a", "r03b"]]},
        {"ssh": "b", "rdma": [["r10a", "r10b"], null, ["r12a", "r12b"], null]},
        {"ssh": "c", "rdma": [null, ["r21a", "r21b"], null, ["r23a", "r23b"]]},
        {"ssh": "d", "rdma": [["r30a", "r30b"], null, ["r32a", "r32b"], null]}]}
      """;
  private static final String CROSSED =
      "[[null, [\"r01a\", \"r01b\"]], [[\"r10b\", \"r10a\"], null]]";

  private final Path folder;
  private final List<Case> cases = new ArrayList<>();

  /** The rank's own folder takes the matrices, as every host would have its own copies. */
  DeviceCases(Path folder) {
    this.folder = folder;
  }

  /** Cases for the guest, whose cables can be crossed and pulled. */
  List<Case> inGuest() {
    addFabricSettings("rswitch");
    addCollectives(MESH, RING_HOSTFILE);
    addSwitched("rswitch");
    add("crossed cables are named", 2, CROSSED, "UC", job -> refuses(job, "cell [0][1]"));
    add("a low memlock limit is explained", 3, MESH, "RC", DeviceCases::lowMemoryLimit);
    for (String profile : PROFILES) {
      String cable = profile.equals("RC") ? "a" : "b";
      String matrix = "[[null, \"r01" + cable + "\"], [\"r10" + cable + "\", null]]";
      add(profile + " link down", 2, matrix, profile, job -> linkDown(job, "n01" + cable));
    }
    return cases;
  }

  /** Cases for one real device, through which the ranks of this host reach each other. */
  List<Case> onDevice(String device) {
    String anyCable = "r\\d\\d[ab]";
    addCollectives(MESH.replaceAll(anyCable, device), RING_HOSTFILE.replaceAll(anyCable, device));
    addSwitched(device);
    return cases;
  }

  private void addCollectives(String mesh, String ring) {
    for (String profile : PROFILES) {
      add(profile + " mesh, two cables", 3, mesh, profile, job -> collectives(job, profile));
      add(profile + " ring, two cables", 4, ring, profile, job -> collectives(job, profile));
    }
  }

  private void addSwitched(String device) {
    cases.add(
        new Case(
            "switched, no device named",
            2,
            Map.of("WEFT_TRANSPORT", "verbs"),
            DeviceCases::throughThePublicEntry));
    cases.add(
        new Case(
            "switched, UC, 4 KiB frames only",
            3,
            Map.of(
                "WEFT_TRANSPORT", "verbs",
                "WEFT_VERBS_DEVICE", device + ":1",
                "WEFT_VERBS_PROFILE", "uc",
                "WEFT_VERBS_SMALL_FRAMES", "1"),
            DeviceCases::throughThePublicEntry));
  }

  /** Only for the guest, since a real fabric may not carry these classes. */
  private void addFabricSettings(String device) {
    cases.add(
        new Case(
            "class, level, partition and retries",
            2,
            Map.of(
                "WEFT_VERBS_DEVICE", device,
                "WEFT_TRANSPORT", "verbs",
                "WEFT_VERBS_TC", "162",
                "WEFT_VERBS_SL", "5",
                "WEFT_VERBS_PKEY_VALUE", "0x7fff",
                "WEFT_VERBS_TIMEOUT", "25",
                "WEFT_VERBS_RETRY_CNT", "6",
                "WEFT_VERBS_PCI_RELAXED_ORDERING", "0"),
            job -> {
              driverHolds(job.open(device), new QueuePairAttributes(162, 0, 25, 6));
              throughThePublicEntry(job);
            }));
    cases.add(
        new Case(
            "an absent partition is explained",
            2,
            Map.of("WEFT_VERBS_DEVICE", device, "WEFT_VERBS_PKEY_VALUE", "0x8001"),
            job -> refuses(job, "no partition key 0x8001 (it has 0xffff at index 0)")));
  }

  private static void driverHolds(Fabric.Device device, QueuePairAttributes expected) {
    Fabric.QueuePair queuePair = device.createQueuePair(true, 1);
    try {
      queuePair.connect(queuePair.endpoint());
      QueuePairAttributes found = QueuePairAttributes.of(queuePair);
      check(found.equals(expected), "the driver holds " + expected + ", not " + found);
    } finally {
      queuePair.close();
      device.close();
    }
  }

  private void add(
      String name, int ranks, String matrix, String profile, Consumer<DeviceJob> body) {
    Path file = folder.resolve("matrix" + cases.size() + ".json");
    try {
      Files.writeString(file, matrix);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    // RC is left to be discovered.
    String setting = profile.equals("RC") ? "auto" : profile.toLowerCase(Locale.ROOT);
    Map<String, String> variables =
        Map.of("JACCL_IBV_DEVICES", file.toString(), "WEFT_VERBS_PROFILE", setting);
    cases.add(new Case(name, ranks, variables, body));
  }

  private static void collectives(DeviceJob job, String profile) {
    try (Group world = job.join();
        Arena arena = world.newArena()) {
      check(job.transport().isReliable() == profile.equals("RC"), "the profile is " + profile);
      ByteCounts counts = job.transport().byteCounts();
      Workload zeroCopy = new Workload(world, arena, true);
      zeroCopy.allReduce(4 * LARGE);
      zeroCopy.allGather(LARGE);
      zeroCopy.passAround(150_000, 1);
      check(
          counts.bytes(Way.SENT_STAGED) + counts.bytes(Way.RECEIVED_STAGED) == 0
              && counts.bytes(Way.SENT_DIRECT) > 2_000_000
              && counts.bytes(Way.RECEIVED_DIRECT) > 1_500_000,
          "arena buffers are not staged: " + counts);
      if (world.rank() == 0) {
        System.out.println("     arena bytes of rank 0: " + counts);
      }
      Workload staged = new Workload(world, arena, false);
      staged.allReduce(0);
      staged.everyCollective(5001);
      staged.passAround(150_000, 1);
      check(counts.bytes(Way.SENT_STAGED) > 0, "heap buffers are staged: " + counts);
    }
  }

  private static void throughThePublicEntry(DeviceJob job) {
    try (Group world = Weft.init(job.config());
        Arena arena = world.newArena()) {
      String transport = world.transportTo((world.rank() + 1) % world.size());
      check(transport.equals("verbs"), "the transport is verbs, not " + transport);
      new Workload(world, arena, true).everyCollective(5001);
    }
  }

  private static void refuses(DeviceJob job, String words) {
    expectFailure(() -> job.join().close(), words);
  }

  private static void lowMemoryLimit(DeviceJob job) {
    String self = "--pid=" + ProcessHandle.current().pid();
    try {
      if (job.rank == 1) {
        command("prlimit", self, "--memlock=1048576:");
      }
      refuses(job, "ulimit -l unlimited");
    } finally {
      command("prlimit", self, "--memlock=unlimited:");
    }
  }

  private static void linkDown(DeviceJob job, String networkInterface) {
    try (Group world = job.join();
        Arena arena = world.newArena()) {
      Workload workload = new Workload(world, arena, true);
      workload.allReduce(LARGE);
      // Rank 0 finishes this only after rank 1 has finished the call before.
      Runnable rest =
          () -> {
            world.barrier();
            if (world.rank() == 0) {
              command("ip", "link", "set", networkInterface, "down");
            }
            workload.allReduce(LARGE);
          };
      WeftException failure = expectFailure(rest, "rank");
      check(!(failure instanceof WeftTimeoutException), "no timeout is needed: " + failure);
      check(!failure.culprits().isEmpty(), "a rank is named: " + failure);
      expectFailure(world::barrier, "failed earlier");
    }
  }

  private static WeftException expectFailure(Runnable call, String words) {
    try {
      call.run();
    } catch (WeftException e) {
      check(String.valueOf(e.getMessage()).contains(words), "\"" + words + "\" is in " + e);
      return e;
    }
    throw new AssertionError("expected a failure that says \"" + words + "\"");
  }

  private static void command(String... words) {
    try {
      int status = new ProcessBuilder(words).inheritIO().start().onExit().join().exitValue();
      check(status == 0, String.join(" ", words) + " succeeds");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
