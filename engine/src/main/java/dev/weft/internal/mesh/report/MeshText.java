package dev.weft.internal.mesh.report;

import dev.weft.internal.json.Json;
import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.internal.text.Printable;
import dev.weft.mesh.AxisHops;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.Layout;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A mesh as a grid to read, or as JSON. */
public final class MeshText {
  private static final int IDS_PER_ROW = 16;

  private MeshText() {}

  /** {@return one JSON object on one line} */
  public static String json(DeviceMesh mesh, Layout layout) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("shape", mesh.shape());
    fields.put("device_ids", mesh.deviceIds());
    fields.put("axis_names", mesh.axisNames());
    fields.put("layout", spelling(layout));
    fields.put("hops", mesh.hops().stream().map(MeshText::hopFields).toList());
    return Json.compact(fields) + "\n";
  }

  /** {@return the layout's name on the command line} */
  public static String spelling(Layout layout) {
    return layout.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static Map<String, Object> hopFields(AxisHops hops) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("axis", hops.axis());
    fields.put("longest_step", hops.longestStep());
    fields.put("mean_hops", hops.meanHops());
    fields.put("total_hops", hops.totalHops());
    fields.put("steps", hops.steps());
    fields.put("crossings", hops.crossings());
    return fields;
  }

  /** {@return the device ids with one row for each ring of the last long axis, then the hops} */
  public static String grid(DeviceMesh mesh, Layout layout) {
    return title(mesh, layout) + "\n\n" + idTables(mesh) + "\n" + table(hopRows(mesh));
  }

  static String title(DeviceMesh mesh, Layout layout) {
    return mesh
        + " of "
        + mesh.size()
        + " x "
        + Printable.of(mesh.devices().getFirst().kind())
        + ", "
        + spelling(layout)
        + " layout";
  }

  static int[] shape(DeviceMesh mesh) {
    return mesh.shape().stream().mapToInt(Integer::intValue).toArray();
  }

  /** An axis too long for one row continues in further tables. */
  private static String idTables(DeviceMesh mesh) {
    int[] shape = shape(mesh);
    List<Integer> axes =
        IntStream.range(0, shape.length).filter(a -> shape[a] > 1).boxed().toList();
    if (axes.isEmpty()) {
      return "device " + mesh.deviceIds().getFirst() + "\n";
    }
    int[][] lines = Shapes.lines(shape, axes.getLast());
    List<String> tables = new ArrayList<>();
    for (int from = 0; from < lines[0].length; from += IDS_PER_ROW) {
      tables.add(table(idRows(mesh, axes, lines, from)));
    }
    return String.join("\n", tables);
  }

  private static List<List<String>> idRows(
      DeviceMesh mesh, List<Integer> axes, int[][] lines, int from) {
    int[] shape = shape(mesh);
    int to = Math.min(from + IDS_PER_ROW, lines[0].length);
    List<Integer> down = axes.subList(0, axes.size() - 1);
    String across = mesh.axisNames().get(axes.getLast());
    List<String> header = new ArrayList<>(down.stream().map(mesh.axisNames()::get).toList());
    header.add("| " + across);
    IntStream.range(from, to).forEach(index -> header.add(Integer.toString(index)));
    List<List<String>> rows = new ArrayList<>(List.of(header));
    for (int[] line : lines) {
      int[] index = Shapes.index(shape, line[0]);
      List<String> row =
          new ArrayList<>(down.stream().map(a -> Integer.toString(index[a])).toList());
      row.add("| " + " ".repeat(across.length()));
      IntStream.range(from, to)
          .forEach(i -> row.add(Integer.toString(mesh.devices().get(line[i]).id())));
      rows.add(row);
    }
    return rows;
  }

  private static List<List<String>> hopRows(DeviceMesh mesh) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("axis", "size", "longest step", "mean hops", "total hops", "crossings"));
    for (AxisHops hops : mesh.hops()) {
      rows.add(
          List.of(
              hops.axis(),
              Integer.toString(mesh.size(hops.axis())),
              Integer.toString(hops.longestStep()),
              String.format(Locale.ROOT, "%.2f", hops.meanHops()),
              Long.toString(hops.totalHops()),
              Long.toString(hops.crossings())));
    }
    return rows;
  }

  /** Aligns cells to the right, and rules off the first row. */
  private static String table(List<List<String>> rows) {
    int[] widths =
        IntStream.range(0, rows.getFirst().size())
            .map(column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .toArray();
    List<String> lines = new ArrayList<>();
    for (List<String> row : rows) {
      lines.add(
          IntStream.range(0, widths.length)
              .mapToObj(c -> " ".repeat(widths[c] - row.get(c).length()) + row.get(c))
              .collect(Collectors.joining("  ")));
    }
    if (lines.size() > 1) {
      lines.add(1, lines.getFirst().replaceAll("[^|]", "-").replace('|', '+'));
    }
    return String.join("\n", lines) + "\n";
  }
}
