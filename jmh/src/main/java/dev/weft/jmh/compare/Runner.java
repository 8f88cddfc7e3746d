package dev.weft.jmh.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** Launches each library's worker on its best transport. No traffic leaves this machine. */
final class Runner {
  private static final int PEER_WARM_MILLIS = 40;
  private static final int JIT_QUIET_MILLIS = 150;
  private static final int LIMIT_MINUTES = 10;

  private final Path root;
  private final Path scratch;
  private final int timedMillis;
  private final Map<Library, String> versions = new EnumMap<>(Library.class);

  /** {@code scratch} holds the workers that scripts/compare has compiled. */
  Runner(Path root, Path scratch, int timedMillis) {
    this.root = root;
    this.scratch = scratch;
    this.timedMillis = timedMillis;
  }

  /** The launcher or interpreter that scripts/compare found for a peer, or an empty string. */
  static String programOf(Library peer) {
    return System.getProperty("compare." + peer.key, "");
  }

  Collection<String> versions() {
    return versions.values();
  }

  /**
   * Runs one job and adds its figures.
   *
   * @throws IllegalStateException if it fails, hangs or gives wrong results
   */
  void run(Setup setup, Collection<Task> tasks, Samples samples)
      throws IOException, InterruptedException {
    Path out = scratch.resolve("out.txt");
    Path err = scratch.resolve("err.txt");
    List<String> command = new ArrayList<>();
    String twoCores = System.getProperty("compare.cores", "");
    if (setup.sharesCores() && !twoCores.isEmpty()) {
      command.addAll(List.of("taskset", "-c", twoCores));
    }
    ShapedNetwork network = setup.network();
    if (network.isShaped()) {
      String where = setup.library() == Library.OPEN_MPI ? "first" : "each";
      command.addAll(List.of(hostsScript(), where, "" + network.hosts()));
    }
    command.addAll(worker(setup));
    tasks.forEach(task -> command.add(task.text()));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().putAll(environment(setup));
    if (network.isShaped()) {
      builder.environment().putAll(network.environment(scratch.resolve("delay_line").toString()));
      builder.environment().putAll(environmentBetweenHosts(network));
    }
    Process process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    process.getOutputStream().close();
    if (!process.waitFor(LIMIT_MINUTES, TimeUnit.MINUTES)) {
      process.descendants().forEach(ProcessHandle::destroy);
      process.destroy();
    }
    int status = process.waitFor();
    int results = 0;
    for (String line : Files.readAllLines(out)) {
      if (line.startsWith("version ")) {
        versions.put(setup.library(), line.substring("version ".length()).replaceAll("\\s+", " "));
      } else if (line.startsWith("result ")) {
        samples.add(setup, line);
        results++;
      }
    }
    if (status != 0 || results != tasks.size()) {
      throw new IllegalStateException(
          "exit status "
              + status
              + " from "
              + String.join(" ", command)
              + "\n"
              + Files.readString(err));
    }
  }

  private List<String> worker(Setup setup) throws IOException {
    List<String> command = new ArrayList<>();
    String ranks = Integer.toString(setup.ranks());
    String program = programOf(setup.library());
    ShapedNetwork network = setup.network();
    boolean baseline = setup.library() == Library.BASELINE;
    String weft = baseline ? program : root.resolve("scripts/weft").toString();
    List<String> weftRun = new ArrayList<>(List.of(weft, "run"));
    weftRun.addAll(network.isShaped() ? network.weftOptions(setup.ranks()) : List.of("-np", ranks));
    switch (setup.library()) {
      case WEFT, BASELINE -> {
        command.addAll(weftRun);
        command.addAll(List.of("-cp", scratch.resolve("classes").toString()));
        command.addAll(weftWorker(setup));
        return command;
      }
      case OPEN_MPI -> {
        command.addAll(List.of(program, "-np", ranks, "--oversubscribe", "--bind-to"));
        command.add(setup.sharesCores() || network.isShaped() ? "none" : "core");
        // Without --host, it would use the hosts of a scheduler or of its default host file.
        String slots = network.isShaped() ? network.slots(setup.ranks()) : "localhost:" + ranks;
        command.addAll(List.of("--host", slots));
        command.add(scratch.resolve(Library.OPEN_MPI.key).toString());
      }
      case MPICH -> {
        command.addAll(List.of(program, "-np", ranks, "-bind-to", "core", "-launcher", "fork"));
        command.addAll(List.of("-hosts", "127.0.0.1", "-localhost", "127.0.0.1"));
        command.add(scratch.resolve(Library.MPICH.key).toString());
      }
      case NCCL -> {
        command.addAll(weftRun);
        command.addAll(List.of("--", GpuCase.worker(), GpuCase.library().name()));
        command.add(Files.createTempDirectory(scratch, "nccl").toString());
      }
      case GLOO -> {
        command.addAll(weftRun);
        command.addAll(List.of("--", program));
        command.add(root.resolve("jmh/src/main/python/gloo_worker.py").toString());
        command.add(Files.createTempDirectory(scratch, "gloo").toString());
      }
    }
    command.addAll(List.of("" + PEER_WARM_MILLIS, "" + timedMillis));
    return command;
  }

  private List<String> weftWorker(Setup setup) {
    String worker = WeftWorker.class.getName();
    String memory = setup.arena() ? "arena" : "private";
    return switch (setup.mode()) {
      case WARM, MEMORY, CORES -> List.of(worker, memory, "" + JIT_QUIET_MILLIS, "" + timedMillis);
      case GPU -> List.of(GpuWorker.class.getName(), "" + JIT_QUIET_MILLIS, "" + timedMillis);
      case SWEEP, TURNS -> List.of(SweepWorker.class.getName(), memory);
      case COLD -> List.of(ColdWorker.class.getName(), memory, "" + System.currentTimeMillis());
      case FIRST_CALLS ->
          List.of(FirstCallsWorker.class.getName(), "" + System.currentTimeMillis());
    };
  }

  private String hostsScript() {
    return root.resolve("scripts/lib/shaped-hosts.sh").toString();
  }

  /** These replace some of the values in {@link #environment}. */
  private Map<String, String> environmentBetweenHosts(ShapedNetwork network) {
    return Map.of(
        "WEFT_TRANSPORT",
        "auto",
        "WEFT_COORDINATOR",
        network.address(0) + ":29400",
        "WEFT_TOKEN",
        UUID.randomUUID().toString(),
        "OMPI_MCA_plm_rsh_agent",
        hostsScript() + " rsh",
        "OMPI_MCA_btl",
        "self,vader,tcp",
        "OMPI_MCA_btl_tcp_if_include",
        ShapedNetwork.DEVICE,
        "OMPI_MCA_oob_tcp_if_include",
        ShapedNetwork.DEVICE,
        "OMPI_MCA_mpi_yield_when_idle",
        "1",
        "GLOO_SOCKET_IFNAME",
        ShapedNetwork.DEVICE);
  }

  private static Map<String, String> environment(Setup setup) {
    return switch (setup.library()) {
      case WEFT, BASELINE ->
          Map.of(
              "WEFT_TRANSPORT",
              setup.tcp() ? "tcp" : "shm",
              // A call on device memory then fails if it cannot use NCCL.
              "WEFT_NCCL",
              "1",
              "NCCL_SOCKET_IFNAME",
              "lo",
              "WEFT_TIMEOUT",
              Objects.requireNonNullElse(System.getenv("WEFT_TIMEOUT"), "60s"));
      case OPEN_MPI ->
          Map.of(
              "OMPI_ALLOW_RUN_AS_ROOT", "1",
              "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1",
              "OMPI_MCA_pml", "ob1",
              "OMPI_MCA_btl", setup.tcp() ? "self,tcp" : "self,vader",
              "OMPI_MCA_btl_tcp_if_include", "lo",
              "OMPI_MCA_oob_tcp_if_include", "lo",
              "OMPI_MCA_mpi_yield_when_idle", setup.sharesCores() ? "1" : "0");
      case MPICH -> Map.of("UCX_NET_DEVICES", "lo", "FI_TCP_IFACE", "lo", "FI_SOCKETS_IFACE", "lo");
      case NCCL -> Map.of("NCCL_SOCKET_IFNAME", "lo", "NCCL_COMM_BLOCKING", "1");
      case GLOO -> Map.of("GLOO_SOCKET_IFNAME", "lo", "OMP_NUM_THREADS", "1");
    };
  }
}
