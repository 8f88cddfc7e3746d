package dev.weft.internal.transport.verbs.ibv;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.NativeTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What reaches libibverbs, as {@code verbs_double.c} reports it. */
final class IbverbsDoubleTest {
  @TempDir static Path folder;

  @BeforeAll
  static void compile() throws IOException {
    NativeTools.require(
        Files.exists(Path.of("/usr/include/infiniband/verbs.h")), "libibverbs-dev is missing");
    NativeTools.compileLibrary(
        IbverbsDoubleTest.class, "verbs_double.c", folder.resolve("libibverbs.so.1"));
  }

  @Test
  void theSettingsReachBothKindsOfQueuePair() {
    assertThat(
            attributes(
                run(
                    "roce",
                    "connect roce",
                    "TC=162",
                    "SL=5",
                    "PKEY=3",
                    "TIMEOUT=14",
                    "RETRY_CNT=2")))
        .containsExactly(
            "RC pkey_index=3",
            "RC sl=5",
            "RC traffic_class=162",
            "RC timeout=14",
            "RC retry_cnt=2",
            "RC rnr_retry=7",
            "UC pkey_index=3",
            "UC sl=5",
            "UC traffic_class=162");
  }

  @Test
  void withoutSettingsTheClassesAreZeroAndTheRetriesOutlastTheLivenessLimit() {
    assertThat(attributes(run("roce", "connect roce")))
        .startsWith(
            "RC pkey_index=0", "RC sl=0", "RC traffic_class=0", "RC timeout=21", "RC retry_cnt=7");
  }

  @Test
  void infinibandHasAServiceLevelWithoutARouteAndFewerRetriesLastLonger() {
    assertThat(attributes(run("ib", "connect ib", "SL=15", "RETRY_CNT=1")))
        .startsWith("RC pkey_index=0", "RC sl=15", "RC timeout=24", "RC retry_cnt=1");
  }

  @Test
  void onlyMemoryThatPeersWriteToIsRelaxed() {
    assertThat(registrations(run("roce", "start"))).containsOnly("remote relaxed", "local strict");
    assertThat(registrations(run("roce", "start", "PROFILE=uc"))).containsOnly("local strict");
    assertThat(registrations(run("roce", "start", "PCI_RELAXED_ORDERING=0")))
        .containsOnly("remote strict", "local strict");
  }

  @Test
  void aLibraryThatRefusesRelaxedOrderingGoesWithout() {
    assertThat(run("old", "start")).contains("registered remote strict", "started on [old]");
  }

  @Test
  void devicesThatCannotServeAreClosedAndPassedOver() {
    assertThat(run("efa,iwarp,uc,roce", "start")).contains("closed efa", "started on [uc]");
    assertThat(run("efa,uc,roce", "start", "PROFILE=rc")).contains("started on [roce]");
    assertThat(run("efa,rc,roce", "start", "PROFILE=uc")).contains("started on [roce]");
  }

  @Test
  void withNoDeviceLeftTheErrorGivesTheReasonsAndARemedy() {
    assertThat(run("efa0,iwarp,efa1,efa2,efa3,efa4", "start"))
        .contains(
            "no RDMA device can be used: efa0 can create neither RC nor UC queue pairs",
            "errno 95",
            "iwarp speaks iWARP",
            "WEFT_TRANSPORT=tcp",
            "and 2 more, which weft doctor lists");
  }

  @Test
  void aNamedDeviceIsNotPassedOver() {
    assertThat(run("efa,roce", "start", "DEVICE=efa"))
        .contains("efa can create neither", "(named by WEFT_VERBS_DEVICE)")
        .doesNotContain("opened roce");
  }

  @Test
  void theDoctorGetsEachDevicesReason() {
    assertThat(run("efa,rc,full,roce", "doctor efa rc full roce", "PROFILE=uc"))
        .contains(
            "efa can create neither RC nor UC",
            "rc cannot create UC queue pairs",
            "set WEFT_VERBS_PROFILE to auto",
            "\nibv_create_qp on full failed with errno 12",
            "closed roce\nroce works");
  }

  private static List<String> attributes(String output) {
    // Opening the device tries a queue pair, which repeats the first line.
    return output.lines().filter(line -> line.matches("[RU]C .*")).distinct().toList();
  }

  private static List<String> registrations(String output) {
    return output
        .lines()
        .filter(line -> line.startsWith("registered "))
        .map(line -> line.substring("registered ".length()))
        .toList();
  }

  private static String run(String devices, String arguments, String... settings) {
    Map<String, String> variables = new HashMap<>(Map.of("WEFT_TEST_DEVICES", devices));
    for (String setting : settings) {
      String[] sides = setting.split("=", 2);
      variables.put("WEFT_VERBS_" + sides[0], sides[1]);
    }
    return NativeTools.runJava(folder, variables, IbverbsProgram.class, arguments.split(" ", -1))
        .succeeded();
  }
}
