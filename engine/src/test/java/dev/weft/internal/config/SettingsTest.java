package dev.weft.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @Test
  void theJoinTimeoutFollowsTheTimeout() {
    assertThat(new Settings(Map.of("WEFT_TIMEOUT", "1.5s")).job())
        .isEqualTo(
            new JobSettings(
                Duration.ofMillis(1500), Duration.ofMinutes(1), Duration.ofMillis(1500)));
  }

  @ParameterizedTest
  @CsvSource({
    "'', '', '', SHM_THEN_TCP",
    "auto, mlx5_0, '', SHM_THEN_VERBS",
    "auto, mlx5_0, cables.json, VERBS",
    "TCP, mlx5_0, cables.json, TCP"
  })
  void namedDevicesDecideOnlyTheAutomaticChoice(
      String transport, String device, String matrix, TransportChoice expected) {
    Map<String, String> variables =
        Map.of("WEFT_TRANSPORT", transport, "WEFT_VERBS_DEVICE", device, "MLX_IBV_DEVICES", matrix);
    assertThat(new Settings(variables).transport()).isEqualTo(expected);
  }

  @Test
  void aBadValueIsRefusedOnlyByItsOwnSection() {
    Settings settings =
        new Settings(Map.of("WEFT_VERBS_DEVICE", "a,,b", "WEFT_VERBS_GID_INDEX", " 256"));
    assertThat(settings.transport()).isEqualTo(TransportChoice.SHM_THEN_VERBS);
    assertThat(settings.verbs().profile()).isEqualTo(VerbsSettings.Profile.AUTO);
    assertThatIllegalArgumentException()
        .isThrownBy(settings::switchedDevices)
        .withMessageStartingWith("WEFT_VERBS_DEVICE is \"a,,b\"");
    assertThatIllegalArgumentException()
        .isThrownBy(settings::ibverbs)
        .withMessage("WEFT_VERBS_GID_INDEX is \" 256\"; set it to a whole number from 0 to 255");
  }
}
