package dev.weft.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.config.Settings;
import dev.weft.internal.probe.HostFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The checks that read the kernel's files, on made-up machines. */
class ChecksTest {
  @TempDir Path root;

  @Test
  void noRdmaDeviceIsAFaultOnlyIfVerbsIsAskedFor() {
    assertThat(verbs(machine(), List::of).status()).isEqualTo(Status.ABSENT);
    for (Map<String, String> asking :
        List.of(Map.of("WEFT_TRANSPORT", " Verbs "), Map.of("JACCL_IBV_DEVICES", "m.json"))) {
      CheckResult result = verbs(new Machine(root, new Settings(asking)), List::of);
      assertThat(result.status()).isEqualTo(Status.FAILED);
      assertThat(result.remedy()).contains("rdma link add");
    }
  }

  @Test
  void listsEveryPort() throws IOException {
    port("mlx5_0", 1, "4: ACTIVE");
    port("mlx5_0", 2, "1: DOWN");
    CheckResult result = verbs(machine(), () -> List.of("mlx5_0"));
    assertThat(result.status()).isEqualTo(Status.OK);
    assertThat(result.summary()).isEqualTo("1 active port");
    assertThat(result.details())
        .containsExactly(
            "mlx5_0 port 1: ACTIVE, Ethernet, 100 Gb/sec (4X EDR)",
            "mlx5_0 port 2: DOWN, Ethernet, 100 Gb/sec (4X EDR)");
  }

  @Test
  void tellsAMissingLibraryFromAMissingProviderAndADeadPort() throws IOException {
    port("rxe0", 1, "1: DOWN");
    CheckResult noLibrary =
        verbs(
            machine(),
            () -> {
              throw new IOException("libibverbs.so.1 cannot be loaded");
            });
    CheckResult noProvider = verbs(machine(), List::of);
    CheckResult down = verbs(machine(), () -> List.of("rxe0"));
    assertThat(noLibrary.summary()).contains("libibverbs.so.1");
    assertThat(noProvider.summary()).isEqualTo("libibverbs cannot use rxe0");
    assertThat(down.summary()).isEqualTo("no RDMA port is active");
    assertThat(List.of(noLibrary, noProvider, down))
        .extracting(CheckResult::status)
        .containsOnly(Status.WARNING);
  }

  @Test
  void saysWhyAJobPassesADeviceOver() throws IOException {
    port("efa_0", 1, "4: ACTIVE");
    port("mlx5_0", 1, "4: ACTIVE");
    CheckResult passedOver = withEfa(Map.of("WEFT_TRANSPORT", "verbs"));
    assertThat(passedOver.status()).isEqualTo(Status.WARNING);
    assertThat(passedOver.summary()).isEqualTo("a job cannot use efa_0");
    assertThat(passedOver.details()).contains("efa_0 has no queue pairs");
    assertThat(withEfa(Map.of("WEFT_VERBS_DEVICE", "mlx5_0")).status()).isEqualTo(Status.WARNING);
    assertThat(withEfa(Map.of("WEFT_VERBS_DEVICE", "efa_0:1")).status()).isEqualTo(Status.FAILED);

    port("mlx5_0", 1, "1: DOWN");
    assertThat(withEfa(Map.of()).status()).isEqualTo(Status.WARNING);
    CheckResult noneLeft = withEfa(Map.of("WEFT_TRANSPORT", "verbs"));
    assertThat(noneLeft.status()).isEqualTo(Status.FAILED);
    assertThat(noneLeft.remedy()).contains("TCP");
  }

  @Test
  void namesABadRdmaSetting() throws IOException {
    port("mlx5_0", 1, "4: ACTIVE");
    Settings settings = new Settings(Map.of("WEFT_TRANSPORT", "verbs", "WEFT_VERBS_SL", "16"));
    CheckResult result =
        VerbsCheck.run(
            new Machine(root, settings),
            () -> List.of("mlx5_0"),
            device -> HostFacts.rdmaRefusal(settings, device));
    assertThat(result.status()).isEqualTo(Status.FAILED);
    assertThat(result.summary()).contains("WEFT_VERBS_SL is \"16\"", "0 to 15");
  }

  @Test
  void aLockLimitMattersOnlyWithRdmaAndWithoutTheCapability() throws IOException {
    assertThat(MemoryChecks.memlock(machine()).status()).isEqualTo(Status.ABSENT);
    write("proc/self/limits", "Max locked memory         8388608     unlimited     bytes\n");
    write("proc/self/status", "CapEff:\t0000000000000000\n");
    assertThat(MemoryChecks.memlock(machine()).status()).isEqualTo(Status.OK);

    port("rxe0", 1, "4: ACTIVE");
    CheckResult limited = MemoryChecks.memlock(machine());
    assertThat(limited.status()).isEqualTo(Status.WARNING);
    assertThat(limited.summary()).startsWith("8 MiB");
    assertThat(limited.remedy()).contains("ulimit -l unlimited");

    write("proc/self/status", "CapEff:\t0000000000004000\n");
    assertThat(MemoryChecks.memlock(machine()).summary()).contains("CAP_IPC_LOCK");
    write("proc/self/limits", "Max locked memory         unlimited     unlimited     bytes\n");
    assertThat(MemoryChecks.memlock(machine()).summary()).isEqualTo("unlimited");
  }

  @Test
  void aPluginThatIsNamedButMissingIsAWarning() {
    assertThat(PjrtCheck.run(machine()).status()).isEqualTo(Status.ABSENT);
    Settings named = new Settings(Map.of("TPU_LIBRARY_PATH", root + "/libtpu.so"));
    CheckResult result = PjrtCheck.run(new Machine(root, named));
    assertThat(result.status()).isEqualTo(Status.WARNING);
    assertThat(result.summary()).endsWith("libtpu.so is not a file");
  }

  @Test
  void sizesAreReadable() {
    assertThat(List.of(0L, 65_536L, 3L << 29, 1L << 51))
        .map(Machine::size)
        .containsExactly("0 KiB", "64 KiB", "1.5 GiB", "2048 TiB");
  }

  private static CheckResult verbs(Machine machine, VerbsCheck.UsableDevices usable) {
    return VerbsCheck.run(machine, usable, device -> Optional.empty());
  }

  private CheckResult withEfa(Map<String, String> variables) {
    return VerbsCheck.run(
        new Machine(root, new Settings(variables)),
        () -> List.of("efa_0", "mlx5_0"),
        device -> Optional.of(device + " has no queue pairs").filter(_ -> device.equals("efa_0")));
  }

  private Machine machine() {
    return new Machine(root, new Settings(Map.of()));
  }

  private void port(String device, int number, String state) throws IOException {
    String port = VerbsCheck.DEVICES + "/" + device + "/ports/" + number;
    write(port + "/state", state + "\n");
    write(port + "/link_layer", "Ethernet\n");
    write(port + "/rate", "100 Gb/sec (4X EDR)\n");
  }

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text);
  }
}
