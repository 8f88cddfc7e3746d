package dev.weft.internal.mesh.report;

import dev.weft.internal.mesh.hops.Distances;
import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.internal.mesh.report.FloorPlan.Box;
import dev.weft.internal.text.Printable;
import dev.weft.mesh.AxisHops;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.Layout;
import java.util.List;
import java.util.Locale;

/** Draws the chips once for each axis, with that axis's rings over them. */
public final class MeshSvg {
  private static final int MARGIN = 24;
  private static final int TOP = 64;
  private static final int HEADING = 44;
  private static final int LEAST_WIDTH = 680;
  private static final List<String> COLOURS =
      List.of("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b52ab");
  private static final String STYLE =
      """
      <style>
      text { font: 13px sans-serif; fill: #222 }
      .title { font-size: 16px; font-weight: bold }
      .axis { font-size: 14px; font-weight: bold }
      .note { font-size: 12px; fill: #555 }
      .id { font-size: 11px; text-anchor: middle }
      .block { fill: #f6f7f9; stroke: #c9ced6 }
      .chip { fill: #dfe3e9 }
      .device { fill: #fff; stroke-width: 1.5 }
      .ring { fill: none; stroke-width: 1.5; opacity: 0.4 }
      .first { stroke-width: 3; opacity: 1 }
      .crossing { stroke-dasharray: 6 4 }
      </style>
      """;

  private final StringBuilder out = new StringBuilder();
  private final int[] shape;
  private final Distances distances;
  private final FloorPlan plan;

  private MeshSvg(DeviceMesh mesh) {
    shape = MeshText.shape(mesh);
    distances = new Distances(mesh.devices());
    plan = new FloorPlan(mesh.devices(), distances);
  }

  /** {@return a whole SVG document} */
  public static String of(DeviceMesh mesh, Layout layout) {
    return new MeshSvg(mesh).document(mesh, layout);
  }

  private String document(DeviceMesh mesh, Layout layout) {
    String title = MeshText.title(mesh, layout);
    text("title", MARGIN, 30, title);
    text(
        "note",
        MARGIN,
        50,
        "Numbers are device ids. Each axis's first ring is bold; dashed steps leave a slice or host.");
    int y = TOP;
    List<AxisHops> hops = mesh.hops();
    for (int axis = 0; axis < shape.length; axis++) {
      if (shape[axis] > 1) {
        text("axis", MARGIN, y + HEADING - 14, heading(hops.get(axis), axis));
        y = panel(y + HEADING, Shapes.lines(shape, axis));
      }
    }
    if (mesh.size() == 1) {
      y = panel(y, new int[1][1]);
    }
    int width = Math.max(Math.max(LEAST_WIDTH, 10 * title.length()), plan.width) + (2 * MARGIN);
    int height = y + MARGIN;
    return String.format(
        Locale.ROOT,
        """
        <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d">
        %s<rect width="100%%" height="100%%" fill="#fff"/>
        %s</svg>
        """,
        width,
        height,
        width,
        height,
        STYLE,
        out);
  }

  private String heading(AxisHops hops, int axis) {
    int rings = Shapes.size(shape) / shape[axis];
    String heading = hops.axis() + ": " + counted(rings, "ring") + " of " + shape[axis];
    if (hops.steps() > 0) {
      heading += ", longest step " + counted(hops.longestStep(), "hop");
      heading += String.format(Locale.ROOT, ", mean %.2f", hops.meanHops());
    }
    return hops.crossings() == 0 ? heading : heading + ", " + hops.crossings() + " crossings";
  }

  private static String counted(int count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  /** Returns the panel's lower edge. */
  private int panel(int top, int[][] rings) {
    out.append("<g transform=\"translate(" + MARGIN + " " + top + ")\">\n");
    for (Box block : plan.blocks) {
      rectangle("block", block, "");
      text("note", block.x() + 8, block.y() + 15, block.caption());
    }
    plan.chips.forEach(chip -> rectangle("chip", chip, ""));
    for (int ring = rings.length - 1; ring >= 0; ring--) {
      steps(rings[ring], ring, false);
      steps(rings[ring], ring, true);
    }
    for (int ring = 0; ring < rings.length; ring++) {
      for (int position : rings[ring]) {
        Box device = plan.device(position);
        rectangle("device", device, stroke(ring));
        text("id", device.centreX(), device.centreY() + 4, device.caption());
      }
    }
    out.append("</g>\n");
    return top + plan.height;
  }

  /** Draws those steps of a ring that cross granules, or those that do not. */
  private void steps(int[] ring, int number, boolean crossing) {
    StringBuilder path = new StringBuilder();
    // Both steps of a ring of two use the same link.
    for (int i = 0; i < (ring.length <= 2 ? ring.length - 1 : ring.length); i++) {
      int next = ring[(i + 1) % ring.length];
      if (crossing == (distances.granule(ring[i]) != distances.granule(next))) {
        path.append(step(plan.device(ring[i]), plan.device(next)));
      }
    }
    if (!path.isEmpty()) {
      String style = "ring" + (number == 0 ? " first" : "") + (crossing ? " crossing" : "");
      out.append("<path class=\"" + style + '"' + stroke(number) + " d=\"" + path + "\"/>\n");
    }
  }

  /** A step that would pass through other devices bows out to one side. */
  private static String step(Box from, Box to) {
    int dx = to.centreX() - from.centreX();
    int dy = to.centreY() - from.centreY();
    String start = "M" + from.centreX() + " " + from.centreY();
    String end = to.centreX() + " " + to.centreY();
    if (Math.abs(dx) < 2 * from.width() + 10 && Math.abs(dy) < 3 * from.height()) {
      return start + "L" + end;
    }
    double length = Math.hypot(dx, dy);
    double bow = Math.abs(dy) > Math.abs(dx) ? (from.width() / 2.0) + 17 : 30;
    long sideX = Math.round(-dy / length * bow);
    long sideY = Math.round(dx / length * bow);
    return String.format(
        Locale.ROOT,
        "%sC%d %d %d %d %s",
        start,
        from.centreX() + (dx / 8) + sideX,
        from.centreY() + (dy / 8) + sideY,
        to.centreX() - (dx / 8) + sideX,
        to.centreY() - (dy / 8) + sideY,
        end);
  }

  private static String stroke(int ring) {
    return " stroke=\"" + COLOURS.get(ring % COLOURS.size()) + '"';
  }

  private void rectangle(String style, Box box, String more) {
    out.append("<rect class=\"" + style + "\" x=\"" + box.x() + "\" y=\"" + box.y() + '"');
    out.append(
        " width=\"" + box.width() + "\" height=\"" + box.height() + "\" rx=\"4\"" + more + "/>\n");
  }

  /** Writes ASCII alone, so that the document survives any console's encoding. */
  private void text(String style, int x, int y, String content) {
    out.append("<text class=\"" + style + "\" x=\"" + x + "\" y=\"" + y + "\">");
    Printable.of(content)
        .codePoints()
        .forEachOrdered(
            c ->
                out.append(
                    c > '~' || "<>&".indexOf(c) >= 0 ? "&#" + c + ";" : Character.toString(c)));
    out.append("</text>\n");
  }
}
