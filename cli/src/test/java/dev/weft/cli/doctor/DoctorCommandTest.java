package dev.weft.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DoctorCommandTest {
  @Test
  void absentHardwareIsNoFaultAndComesWithARemedy() {
    Cli cli = Cli.run("doctor", "--json");
    assertThat(cli.status()).as(cli.out()).isZero();
    Map<Object, Map<?, ?>> checks = checks(cli);
    assertThat(checks.keySet())
        .containsExactly(
            "jdk",
            "flags",
            "vectors",
            "shared_memory",
            "memlock",
            "interfaces",
            "token",
            "verbs",
            "cuda",
            "nccl",
            "pjrt",
            "gpu_path",
            "job");
    assertThat(checks.values())
        .allMatch(check -> check.get("status").equals("ok") != check.containsKey("remedy"));
  }

  @Test
  void namesAMissingFlagAndAHalfSetLauncher() {
    Cli cli = Cli.fork(Map.of("WEFT_RANK", "1"), "doctor");
    assertThat(cli.status()).isEqualTo(1);
    assertThat(cli.out())
        .contains("remedy: start java with --add-modules=jdk.incubator.vector")
        .containsPattern("failed +job .*WEFT_WORLD_SIZE");
  }

  @Test
  @Tag("system")
  void measuresLinksUnderALauncher() {
    List<String> arguments = new ArrayList<>(List.of("run", "-np", "2", "--"));
    arguments.addAll(Cli.command("doctor"));
    Cli cli = Cli.fork(Map.of("WEFT_TRANSPORT", "tcp"), arguments.toArray(String[]::new));
    assertThat(cli.status()).as(cli.err()).isZero();
    assertThat(cli.out())
        .containsOnlyOnce("1 measured, 0 slow, 0 dead")
        .containsPattern("ok +0 - 1 +tcp +[\\d.]+ +[\\d.]+");
  }

  private static Map<Object, Map<?, ?>> checks(Cli cli) {
    Map<Object, Map<?, ?>> byName = new LinkedHashMap<>();
    for (Object check : (List<?>) ((Map<?, ?>) Json.parse(cli.out(), "stdout")).get("checks")) {
      byName.put(((Map<?, ?>) check).get("name"), (Map<?, ?>) check);
    }
    return byName;
  }
}
