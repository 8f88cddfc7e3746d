package dev.weft.bundle;

import static dev.weft.bundle.StepResult.Status.SKIPPED;
import static dev.weft.bundle.StepResult.Status.UNTESTED;

import dev.weft.bundle.DoctorFindings.Finding;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists every step for a machine, the most valuable first, and says which of them cannot run. */
final class CheckPlan {
  /** Each rank is a JVM, and each of Gloo's holds PyTorch. */
  private static final int MOST_RANKS = 64;

  private static final String ROUNDS = "3";
  private static final List<String> SIZES = List.of("-b", "8", "-e", "16M", "-f", "8");

  private final BundleFiles files;
  private final Hardware hardware;
  private final DoctorFindings doctor;
  private final StepEnvironment environment;
  private final List<String> missing;

  /** {@code missing} has a line {@code KEY: REASON} for all that the comparison did not find. */
  CheckPlan(
      BundleFiles files,
      Hardware hardware,
      DoctorFindings doctor,
      StepEnvironment environment,
      List<String> missing) {
    this.files = files;
    this.hardware = hardware;
    this.doctor = doctor;
    this.environment = environment;
    this.missing = missing;
  }

  List<Step> steps(@Nullable String hosts, boolean tpuSlice) {
    int cores = Math.min(hardware.cores(), MOST_RANKS);
    List<Step> rdma = rdmaTests();
    List<Step> steps = new ArrayList<>();
    steps.add(
        conformance(
            "conformance-cores",
            "every call against its model, with a process on each core",
            "-np=" + Math.max(2, cores),
            cores > 16 ? "SMOKE" : "QUICK"));
    steps.addAll(acrossHosts(hosts));
    steps.addAll(gpuTests());
    steps.add(tpuTest(tpuSlice));
    steps.add(rdma.getFirst());
    steps.add(onCores(cores));
    steps.add(
        needsNccl(
            2, comparison("compare-nccl", "all-reduce on device memory, beside NCCL", "nccl")));
    steps.add(
        comparison("compare-pair", "all-reduce of two ranks in shared memory", "arena,private"));
    steps.add(gpuSpeed());
    steps.add(rdmaSpeed());
    steps.add(
        junit(
            "kernels",
            "this processor's vector loops against the scalar ones",
            "internal.kernel.KernelsAgreeTest"));
    steps.add(
        conformance(
            "conformance-long", "two ranks, with long buffers of every type", "-np=2", "FULL"));
    steps.add(
        with(
            conformance("conformance-tcp", "three ranks over TCP on loopback", "-np=3", "QUICK"),
            "WEFT_TRANSPORT",
            "tcp"));
    steps.addAll(rdma.subList(1, rdma.size()));
    steps.add(comparison("compare-tcp", "all-reduce over TCP on loopback", "tcp"));
    steps.add(
        comparison(
            "compare-collectives",
            "four other collectives in shared memory",
            "all-gather,reduce-scatter,broadcast,all-to-all"));
    Stream.of(4, 16).filter(ranks -> ranks < cores).forEach(ranks -> steps.add(onCores(ranks)));
    steps.add(comparison("compare-half", "narrow types beside F32", "half"));
    steps.add(comparison("compare-cold", "the start of a job, and its first calls", "cold"));
    String noLinks = String.join("", StepVerdicts.after("namespaces: ", missing));
    steps.add(
        comparison("compare-links", "two simulated hosts on a link of 1 Gbit/s", "hosts-2x2")
            .unless(!noLinks.isEmpty(), SKIPPED, noLinks));
    return steps;
  }

  private List<Step> acrossHosts(@Nullable String hosts) {
    String option = "--hosts=" + hosts;
    return Stream.of(
            step(
                "hosts-doctor",
                "each listed host, and every link between them",
                true,
                StepVerdicts::printed,
                List.of(files.weft(), "doctor", option)),
            conformance(
                "hosts-conformance", "every call between the listed hosts", option, "QUICK"),
            perf("hosts-speed", "all-reduce between the listed hosts", option))
        .map(step -> fromTheBundlesFolder(step).in(environment.acrossHosts()))
        .map(step -> step.unless(hosts == null, SKIPPED, "--hosts was not given"))
        .toList();
  }

  /** Other hosts are asked for the same working folder, and have no other of ours. */
  private Step fromTheBundlesFolder(Step step) {
    List<String> enter = List.of("sh", "-c", "cd \"$0\" && exec \"$@\"", files.home().toString());
    return step(
        step.name(), step.title(), step.isTest(), step.verdict(), join(enter, step.command()));
  }

  private List<Step> gpuTests() {
    return List.of(
        needsGpus(
            1,
            junit(
                "gpu-cuda",
                "every call on every kind of GPU memory, and Weft's kernels",
                "cuda.CudaHardwareTest")),
        needsNccl(
            1, junit("gpu-nccl-one", "NCCL on one GPU", "cuda.NcclHardwareTest#whatOneGpuCanShow")),
        needsNccl(
            2,
            junit(
                "gpu-nccl-several",
                "every call through NCCL, on up to four GPUs",
                "cuda.NcclHardwareTest#whatNeedsSeveralGpus")),
        needsGpus(
            1,
            junit(
                "gpu-buckets",
                "gradient buckets in device memory",
                "train.DeviceBucketsTest#onThisMachinesGpus")));
  }

  private Step gpuSpeed() {
    String ranks = "-np=" + Math.max(2, doctor.gpus());
    return needsGpus(1, perf("gpu-speed", "all-reduce on device memory", ranks, "--memory=device"));
  }

  private Step needsGpus(int count, Step step) {
    Finding cuda = doctor.get("cuda");
    return step.unless(cuda.isAbsent() && hardware.gpus() == 0, SKIPPED, "there is no NVIDIA GPU")
        .unless(doctor.gpus() == 0, UNTESTED, "no GPU can be used: " + cuda.explain())
        .unless(doctor.gpus() < count, SKIPPED, "it needs " + count + " GPUs, and there is one");
  }

  private Step needsNccl(int gpus, Step step) {
    Finding nccl = doctor.get("nccl");
    return needsGpus(gpus, step).unless(!nccl.isOk(), UNTESTED, nccl.explain());
  }

  private Step tpuTest(boolean slice) {
    return junit(
            "tpu", "the TPUs that libtpu lists, and a mesh of them", "topology.TpuHardwareTest")
        .in(slice ? environment.onTpuSlice() : environment.onThisHost())
        .unless(hardware.tpuChips() == 0, SKIPPED, "there is no TPU")
        .unless(
            environment.get("TPU_LIBRARY_PATH").isEmpty(),
            UNTESTED,
            "libtpu was not found; set TPU_LIBRARY_PATH to libtpu.so");
  }

  /** A step for each device, the usable ones first, or else one that says why there is none. */
  private List<Step> rdmaTests() {
    if (hardware.activeRdma().isEmpty()) {
      return List.of(needsRdma(List.of(), rdmaTest("rdma", "")));
    }
    return hardware.rdma().stream()
        .map(
            name ->
                needsRdma(
                    List.of(name),
                    rdmaTest("rdma-" + name, name)
                        .unless(
                            !hardware.activeRdma().contains(name),
                            SKIPPED,
                            "its first port is not active")))
        .sorted(Comparator.comparing(step -> step.obstacle() != null))
        .toList();
  }

  private Step rdmaTest(String name, String device) {
    String script = files.tests().resolve("rdma-ranks.sh").toString();
    List<String> command = List.of("bash", script, files.tests().toString(), device);
    return with(
        step(name, "collectives on real queue pairs", true, StepVerdicts::cases, command),
        "JAVA_HOME",
        files.runtime().toString());
  }

  private Step rdmaSpeed() {
    Step perf = perf("rdma-speed", "all-reduce through an RDMA device", "-np=2");
    return needsRdma(hardware.activeRdma(), with(perf, "WEFT_TRANSPORT", "verbs"));
  }

  /** Any one of the devices will do. */
  private Step needsRdma(List<String> devices, Step step) {
    return step.unless(hardware.rdma().isEmpty(), SKIPPED, "there is no RDMA device")
        .unless(devices.isEmpty(), UNTESTED, "no RDMA device has an active first port")
        .unless(
            devices.stream().noneMatch(doctor::offersRdma),
            UNTESTED,
            doctor.get("verbs").explain());
  }

  private Step onCores(int ranks) {
    return comparison(
            "compare-cores-" + ranks, "all-reduce with a core for each rank", "cores-" + ranks)
        .unless(ranks < 3, SKIPPED, "it needs more than two cores");
  }

  private Step comparison(String name, String title, String cases) {
    List<String> command = List.of(files.compare(), cases, "--rounds", ROUNDS);
    return step(name, title, false, StepVerdicts::comparison, command);
  }

  private Step perf(String name, String title, String... options) {
    List<String> command = join(List.of(files.weft(), "perf", "all-reduce"), List.of(options));
    return step(name, title, false, StepVerdicts::printed, join(command, SIZES));
  }

  private Step conformance(String name, String title, String ranks, String effort) {
    List<String> run =
        List.of(files.weft(), "run", ranks, "--jvm=-Xmx2g", "-cp", files.testClassPath());
    List<String> program = List.of("dev.weft.conformance.Conformance", effort);
    return step(name, title, true, StepVerdicts::conformance, join(run, program));
  }

  /** A JVM ignores TMPDIR, which names the step's own folder. */
  private Step junit(String name, String title, String test) {
    List<String> command =
        List.of(
            "sh",
            "-c",
            "exec \"$0\" \"-Djava.io.tmpdir=$TMPDIR\" \"$@\"",
            files.runtime().resolve("bin/java").toString(),
            "--add-modules=jdk.incubator.vector",
            "--enable-native-access=ALL-UNNAMED",
            "-XX:-UsePerfData",
            "-cp",
            files.weftClassPath() + ":" + files.testClassPath(),
            "dev.weft.TestRunner",
            "dev.weft." + test);
    return step(name, title, true, StepVerdicts::cases, command);
  }

  private Step step(
      String name,
      String title,
      boolean isTest,
      Function<List<String>, StepResult> verdict,
      List<String> command) {
    return new Step(name, title, isTest, command, environment.onThisHost(), verdict, null);
  }

  private Step with(Step step, String variable, String value) {
    Map<String, String> variables = environment.onThisHost();
    variables.put(variable, value);
    return step.in(variables);
  }

  private static List<String> join(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
