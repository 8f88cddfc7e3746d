package dev.weft.cli.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.Document;

class MeshCommandTest {
  @TempDir Path folder;

  private static String out(String... arguments) {
    Cli result = Cli.run(arguments);
    assertThat(result.status()).as(result.err()).isZero();
    return result.out();
  }

  @Test
  void arrangesASavedTopology() {
    String file = folder.resolve("two-slices.json").toString();
    assertThat(out("topology", "v5e:2x2", "--slices", "2", "-o", file)).isEmpty();

    assertThat(out("mesh", "--topology", file, "--shape=-1,4", "--json"))
        .startsWith("{\"shape\":[2,4],\"device_ids\":[0,1,3,2,100000,100001,100003,100002],")
        .contains("\"axis\":\"axis1\",\"longest_step\":1,\"mean_hops\":1.0,\"total_hops\":8");
    assertThat(out("mesh", "--topology", file, "--ici=2,2", "--dcn=1,-1", "--json"))
        .startsWith("{\"shape\":[2,4],\"device_ids\":[0,1,100000,100001,3,2,100003,100002],");
    assertThat(out("topology", "--topology", file))
        .isEqualTo(out("topology", "v5e-4", "--slices=2"));
  }

  @Test
  void printsAGridAndTheHops() {
    assertThat(
            out(
                "mesh",
                "--topology",
                "v5e:4x4",
                "--shape",
                "data=-1,model=8",
                "--layout",
                "fewest-hops"))
        .isEqualTo(
            """
            mesh(data=2, model=8) of 16 x TPU v5 lite, fewest-hops layout

            data  | model  0  1   2   3   4   5  6  7
            ------+----------------------------------
               0  |        0  4   8  12  13   9  5  1
               1  |        2  6  10  14  15  11  7  3

             axis  size  longest step  mean hops  total hops  crossings
            -----------------------------------------------------------
             data     2             2       2.00          32          0
            model     8             1       1.00          16          0
            """);
  }

  /** A ring is one path, and another for its steps between hosts. */
  @ParameterizedTest
  @CsvSource({"v5e:4x4, 8", "tpu7x:2x2x2, 8", "gpu:2x8, 12", "cpu:1x16, 8"})
  void drawsEveryRing(String topology, int paths) throws Exception {
    Path file = folder.resolve("mesh.svg");
    out("mesh", "--topology", topology, "--shape=données=-1,model=4", "-o", file.toString());

    Document svg = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(file.toFile());
    assertThat(svg.getDocumentElement().getTextContent()).contains("données: 4 rings of 4");
    assertThat(svg.getElementsByTagName("path").getLength()).isEqualTo(paths);
  }

  @Test
  void aLongAxisContinuesInAnotherTable() {
    assertThat(out("mesh", "--topology", "gpu:2x18", "--shape", "data=2,model=18"))
        .contains(
            """
            data  | model  16  17
            ------+--------------
               0  |        16  17
               1  |        34  35
            """);
  }

  @Test
  void aSingleDeviceHasEveryForm() {
    assertThat(out("mesh", "--topology", "cpu:1x1", "--shape=1")).contains("device 0");
    assertThat(out("mesh", "--topology", "cpu:1x1", "--shape=1", "--svg")).contains(">0</text>");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "mesh --topology v4:2x2x1 --shape=3,2 | A shape that works: 2,2",
        "mesh --topology v4:2x2x1 --shape= | no axis can span the granules",
        "mesh --topology v4:2x2x1 | give either --shape",
        "mesh --topology v4:2x2x1 --ici=4 | both --ici and --dcn",
        "mesh --topology v4:2x2x1 --shape=4 --json --svg | choose one",
        "mesh --topology v4:2x2x1 --shape=4 --layout best | reference or fewest-hops",
        "mesh --topology v9:2x2 --shape=4 | is not a well-known topology",
        "mesh --topology absent.json --shape=4 | absent.json does not exist",
        "topology --slices 2 | --slices needs a name",
        "topology v5e-4 --topology v5e-8 | choose one topology",
        "topology --plugin-option a=1 | needs --plugin",
        "topology --plugin absent.so | absent.so is not a file"
      })
  void badInputExitsWithTwo(String arguments, String message) {
    Cli result = Cli.run(arguments.split(" ", -1));

    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).contains(message);
  }

  @Test
  void aMalformedFileIsNamedAndTheOutputIsKept() throws IOException {
    Path file = Files.writeString(folder.resolve("bad.json"), "{\"devices\": [{\"id\": 5}]}");
    Path earlier = Files.writeString(folder.resolve("mesh.json"), "earlier");
    Cli result =
        Cli.run("mesh", "--topology", file.toString(), "--shape=1", "-o", earlier.toString());

    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("bad.json: devices[0] (id 5): \"platform\" must be");
    assertThat(earlier).hasContent("earlier");
  }

  @Test
  void pluginOptionsTakeTheirTypesFromTheirSpelling() {
    assertThat(
            Stream.of("4", "0.5", "true", "[2, 2,1]", "2x2x4", "\"4\"").map(TopologySource::typed))
        .containsExactly(4L, 0.5, true, List.of(2L, 2L, 1L), "2x2x4", "4");
  }
}
