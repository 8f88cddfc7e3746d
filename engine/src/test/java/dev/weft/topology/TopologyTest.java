package dev.weft.topology;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.mesh.ReferenceCase;
import dev.weft.topology.Topology.NumaNode;
import dev.weft.topology.Topology.RdmaDevice;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TopologyTest {
  private static final String CPU = "'platform':'cpu','device_kind':'cpu'";

  private static Topology parse(String json) {
    return Topology.parse(json.replace("CPU", CPU).replace('\'', '"'));
  }

  @Test
  void aVersionOneFileStillOpens(@TempDir Path folder) throws IOException {
    String stored;
    try (InputStream in = getClass().getResourceAsStream("version-1.json")) {
      stored = new String(in.readAllBytes(), UTF_8);
    }
    Topology topology = Topology.parse(stored);

    assertThat(topology.devices())
        .containsExactly(
            Device.builder(0, "gpu", "NVIDIA H100")
                .processIndex(0)
                .pciAddress("0000:3b:00.0")
                .numaNode(1)
                .nvlinkPeers(1)
                .build(),
            Device.builder(1, "tpu", "TPU v4")
                .processIndex(2)
                .coords(3, 4, 5)
                .coreOnChip(1)
                .sliceIndex(6)
                .build());
    assertThat(topology.numaNodes()).containsExactly(new NumaNode(1, "0-15,32-47", 64L << 30));
    assertThat(topology.rdmaDevices())
        .containsExactly(
            new RdmaDevice("mlx5_0", Optional.of("0000:3c:00.0"), OptionalInt.of(1), List.of(1)),
            new RdmaDevice("rxe0", Optional.empty(), OptionalInt.empty(), List.of()));
    topology.write(folder.resolve("saved.json"));
    assertThat(Topology.read(folder.resolve("saved.json"))).isEqualTo(topology);
    assertThat(topology.toJson()).contains("\"format_version\": 1");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'devices':[{'id':3,CPU}]}",
        "\uFEFF{'devices':[\r\n{'id':3,CPU}\r\n]}",
        "[{'id':3,CPU}]",
        "{'devices':[{'id':3.0,CPU,'coords':null,'slice_index':null}]}",
        "{'note':1,'devices':[{'id':3,CPU,'owner':'lab'}]}"
      })
  void readsThePlainFormAsToolsWriteIt(String json) {
    assertThat(parse(json).devices()).containsExactly(Device.builder(3, "cpu", "cpu").build());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "{CPU} | devices[1]: 'id' must be a whole number from 0 to 2147483647, but is missing",
        "{'id':'7',CPU} | devices[1]: 'id' must be a whole number from 0 to 2147483647, but is '7'",
        "{'id':4294967297,CPU} | devices[1] (id 4294967297): 'id' must be",
        "{'id':0,CPU} | devices[1]: 'id' must be unique, but devices[0] is also 0",
        "{'id':7,'platform':'cpu'} | devices[1] (id 7): 'device_kind' must be a string",
        "{'id':7,CPU,'process_index':-1} | devices[1] (id 7): 'process_index' must be",
        "{'id':7,CPU,'slice_index':0.5} | devices[1] (id 7): 'slice_index' must be",
        "{'id':7,CPU,'coords':[0,'y',0]} | devices[1] (id 7): 'coords' must be a list of whole",
        "{'id':7,CPU,'sliceIndex':1} | devices[1] (id 7): 'sliceIndex' must be spelt 'slice_index'",
        "{'id':7,CPU,'slice_indx':1} | devices[1] (id 7): 'slice_indx' must be spelt 'slice_index'",
        "7 | devices[1]: expected an object, but found a number",
        "{'id':7 | line 1, column"
      })
  void aMalformedDeviceIsNamedWithItsField(String device, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse("{'devices':[{'id':0,CPU}," + device + "]}"))
        .withMessageContaining(message.replace('\'', '"'));
  }

  @Test
  void aLaterVersionOrAnotherDocumentIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse("{'format_version':2,'devices':[]}"))
        .withMessageContaining("upgrade Weft");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse("{'shape':[2]}"))
        .withMessageContaining("\"devices\" must be a list of objects, but is missing");
  }

  @ParameterizedTest
  @CsvSource({
    "v2:4x4, 1, v2-4x4",
    "v3-64, 1, v3-4x8",
    "v4-8, 1, v4-2x2x1",
    "v4-256, 1, v4-4x4x8",
    "v4:4x4x1, 2, v4-4x4x1-slices2",
    "tpu-v5e-256, 2, v5lite-16x16-slices2",
    "v5litepod-8, 1, v5lite-2x4",
    "v5:4x4x20, 1, v5p-4x4x20",
    "V6E:16x16, 1, v6lite-16x16",
    "tpu7x:4x4x4, 1, tpu7x-4x4x4"
  })
  void namesGiveTheRecordedDeviceLists(String name, int slices, String recorded) {
    assertThat(Topology.named(name, slices).devices())
        .isEqualTo(ReferenceCase.topology(recorded).devices());
  }

  @ParameterizedTest
  @CsvSource({
    "v9:2x2, 1, is not a well-known topology",
    "v4:4x4, 1, needs 3 extents",
    "v5e:0x4, 1, needs 2 extents of 1 or more",
    "v5p-24, 1, has no usual shape",
    "gpu:2x8, 2, cannot have 2 slices",
    "v5e:2x2, 0, cannot have 0 slices",
    "v4:999999x999999x999999, 1, too many devices",
    "v5e:1x1, 30000, too many devices"
  })
  void badNamesAreRefused(String name, int slices, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Topology.named(name, slices))
        .withMessageContaining(message);
  }

  @Test
  void aKnownPlatformOrKindIsReadInAnySpellingAndOthersAsTyped() {
    List<Device> devices =
        parse(
                "[{'id':0,'platform':' TPU','device_kind':'tpu\u00a0V5 Lite ','uid':1},"
                    + "{'id':1,'platform':'\uff43uda','device_kind':'My GPU '}]")
            .devices();
    assertThat(devices).map(Device::platform).containsExactly("tpu", "gpu");
    assertThat(devices).map(Device::kind).containsExactly("TPU v5 lite", "My GPU ");
  }
}
