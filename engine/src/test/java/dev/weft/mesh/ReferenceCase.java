package dev.weft.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.internal.json.Json;
import dev.weft.topology.Topology;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** One of AXLearn's recorded answers; {@code error} is null where it made a mesh. */
public record ReferenceCase(
    String name, MeshShape request, List<Integer> shape, List<Integer> deviceIds, String error) {
  private static final Map<String, Topology> TOPOLOGIES = readTopologies();

  /** The device list of this name. */
  public static Topology topology(String name) {
    return TOPOLOGIES.get(name + ".json");
  }

  Topology topology() {
    return topology(name);
  }

  static List<ReferenceCase> all() throws IOException {
    try (InputStream in = ReferenceCase.class.getResourceAsStream("cases.jsonl")) {
      return new String(in.readAllBytes(), UTF_8).lines().map(ReferenceCase::parse).toList();
    }
  }

  private static ReferenceCase parse(String line) {
    Map<?, ?> fields = (Map<?, ?>) Json.parse(line, "cases.jsonl");
    MeshShape request =
        fields.containsKey("mesh_shape")
            ? shape(fields.get("mesh_shape"))
            : MeshShape.hybrid(
                shape(fields.get("ici_mesh_shape")), shape(fields.get("dcn_mesh_shape")));
    return new ReferenceCase(
        (String) fields.get("topology"),
        request,
        integers(fields.get("shape")),
        integers(fields.get("device_ids")),
        (String) fields.get("error"));
  }

  private static MeshShape shape(Object sizes) {
    return MeshShape.of(integers(sizes).stream().mapToInt(Integer::intValue).toArray());
  }

  private static List<Integer> integers(Object list) {
    return list == null
        ? List.of()
        : ((List<?>) list).stream().map(n -> ((Long) n).intValue()).toList();
  }

  private static Map<String, Topology> readTopologies() {
    Map<String, Topology> topologies = new HashMap<>();
    try (ZipInputStream zip =
        new ZipInputStream(ReferenceCase.class.getResourceAsStream("topologies.zip"))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        topologies.put(entry.getName(), Topology.parse(new String(zip.readAllBytes(), UTF_8)));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return topologies;
  }

  @Override
  public String toString() {
    return name + " as " + request;
  }
}
