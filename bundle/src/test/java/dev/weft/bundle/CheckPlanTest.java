package dev.weft.bundle;

import static dev.weft.bundle.StepResult.Status.SKIPPED;
import static dev.weft.bundle.StepResult.Status.UNTESTED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bundle.StepResult.Status;
import dev.weft.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckPlanTest {
  private static final Map<String, String> USER =
      Map.of(
          "PATH", "/bin",
          "WEFT_TOKEN", "the user's",
          "HF_TOKEN", "the user's",
          "WEFT_COORDINATOR", "elsewhere:1",
          "NCCL_COMM_ID", "elsewhere:2",
          "SLURM_JOB_NODELIST", "elsewhere",
          "TPU_WORKER_HOSTNAMES", "elsewhere");

  @TempDir Path root;
  private final List<Object> checks = new ArrayList<>();

  @Test
  void aMachineWithoutDevicesSkipsTheirTests() throws IOException {
    check("cuda", "absent", "no driver");
    pci("0", "0x1ae0", "0x0042", "0x020000");
    pci("1", "0x10de", "0x22a3", "0x068000");
    assertThat(obstacles(plan(2), "gpu", "tpu", "rdma", "hosts", "compare-nccl", "compare-cores"))
        .containsOnly(SKIPPED);
    assertThat(obstacles(plan(2), "conformance", "kernels", "compare-pair")).containsOnlyNulls();
  }

  @Test
  void devicesThatNoLibraryReachesAreUntested() throws IOException {
    check("cuda", "absent", "no driver");
    check("verbs", "warning", "libibverbs does not load");
    pci("0", "0x1ae0", "0x0063", "0xff0000");
    pci("1", "0x10de", "0x2330", "0x030200");
    card("mlx5_0", "4: ACTIVE");
    card("mlx5_1", "4: ACTIVE");
    assertThat(obstacles(plan(2), "gpu", "tpu", "rdma", "compare-nccl")).containsOnly(UNTESTED);
  }

  @Test
  void aDoctorWithoutAnAnswerRulesNoGpuOut() {
    assertThat(obstacles(plan(2), "gpu")).containsOnly(UNTESTED);
  }

  @Test
  void oneGpuWithoutNcclRunsWhatItCan() {
    check("cuda", "ok", "1 GPU", "GPU 0");
    check("nccl", "absent", "no libnccl loads");
    assertThat(obstacles(plan(2), "gpu-cuda", "gpu-buckets", "gpu-speed")).containsOnlyNulls();
    assertThat(obstacles(plan(2), "gpu-nccl")).containsExactly(UNTESTED, SKIPPED);
  }

  @Test
  void aUsableCardIsTestedFirst() throws IOException {
    check("verbs", "warning", "a job cannot use a, c1");
    card("a", "4: ACTIVE");
    card("b", "1: DOWN");
    card("c", "4: ACTIVE");
    List<Step> steps = plan(2);
    assertThat(selected(steps, "rdma"))
        .map(Step::name)
        .containsExactly("rdma-c", "rdma-speed", "rdma-a", "rdma-b");
    assertThat(obstacles(steps, "rdma")).containsExactly(null, null, UNTESTED, SKIPPED);
  }

  @Test
  void theRanksFollowTheCores() {
    assertThat(selected(plan(96), "compare-cores"))
        .map(step -> step.command().get(1))
        .containsExactly("cores-64", "cores-4", "cores-16");
    assertThat(plan(12).getFirst().command()).contains("-np=12");
    assertThat(plan(1).getFirst().command()).contains("-np=2");
  }

  @Test
  void noStepLearnsOfOtherHostsOrOfSecretsUnlessToldTo() {
    for (Step step : plan(8)) {
      if (step.obstacle() == null || step.isSelectedBy("tpu") || step.isSelectedBy("gpu")) {
        assertThat(step.environment().toString()).doesNotContain("elsewhere", "the user's");
        assertThat(step.environment())
            .containsEntry("PATH", "/bin")
            .containsEntry("TPU_SKIP_MDS_QUERY", "1");
      }
    }
    List<Step> told = planner(8).steps("a,b", true);
    assertThat(selected(told, "hosts"))
        .allMatch(step -> step.obstacle() == null && step.command().contains("--hosts=a,b"))
        .allMatch(step -> step.environment().containsKey("WEFT_COORDINATOR"))
        .noneMatch(step -> step.environment().containsKey("WEFT_TOKEN"));
    assertThat(selected(told, "tpu").getFirst().environment())
        .containsEntry("TPU_WORKER_HOSTNAMES", "elsewhere")
        .doesNotContainKey("TPU_SKIP_MDS_QUERY");
  }

  @Test
  void everyHardwareTestHasAStep() throws IOException {
    List<String> planned = plan(2).stream().map(step -> step.command().getLast()).toList();
    int found = 0;
    for (String module : List.of("engine", "train", "cli")) {
      try (Stream<Path> files = Files.walk(Path.of("..", module, "src/test/java"))) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          long tags =
              Files.readString(file).lines().filter(l -> l.contains("@Tag(\"hardware\")")).count();
          String name = file.getFileName().toString().replace(".java", "");
          if (tags > 0) {
            found++;
            assertThat(planned)
                .filteredOn(test -> test.contains("." + name))
                .as(name)
                .hasSize((int) tags);
          }
        }
      }
    }
    assertThat(found).isPositive();
  }

  private CheckPlan planner(int cores) {
    String json = checks.isEmpty() ? "" : Json.pretty(Map.of("checks", checks));
    String output = "a library's greeting\n" + json + "\nand its farewell";
    return new CheckPlan(
        new BundleFiles(root),
        Hardware.read(root, cores),
        new DoctorFindings(output.lines().toList()),
        new StepEnvironment(USER),
        List.of());
  }

  private List<Step> plan(int cores) {
    return planner(cores).steps(null, false);
  }

  private static List<Step> selected(List<Step> steps, String... words) {
    assertThat(words).allMatch(word -> steps.stream().anyMatch(step -> step.isSelectedBy(word)));
    return steps.stream().filter(step -> Stream.of(words).anyMatch(step::isSelectedBy)).toList();
  }

  private static List<Status> obstacles(List<Step> steps, String... words) {
    return selected(steps, words).stream()
        .map(step -> step.obstacle() == null ? null : step.obstacle().status())
        .toList();
  }

  private void check(String name, String status, String summary, String... details) {
    checks.add(
        Map.of("name", name, "status", status, "summary", summary, "details", List.of(details)));
  }

  private void pci(String address, String vendor, String device, String kind) throws IOException {
    Path folder = Files.createDirectories(root.resolve("sys/bus/pci/devices/" + address));
    Files.writeString(folder.resolve("vendor"), vendor + "\n");
    Files.writeString(folder.resolve("device"), device + "\n");
    Files.writeString(folder.resolve("class"), kind + "\n");
  }

  private void card(String name, String state) throws IOException {
    Path port = Files.createDirectories(root.resolve("sys/class/infiniband/" + name + "/ports/1"));
    Files.writeString(port.resolve("state"), state + "\n");
  }
}
