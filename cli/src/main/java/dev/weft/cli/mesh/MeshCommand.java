package dev.weft.cli.mesh;

import dev.weft.cli.console.Warnings;
import dev.weft.internal.mesh.report.MeshSvg;
import dev.weft.internal.mesh.report.MeshText;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.Layout;
import dev.weft.mesh.MeshShape;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft mesh}. */
@Command(
    name = "mesh",
    description = "Arrange devices into axes, and count each axis's hops.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {
      "  weft mesh --topology v5e:4x4 --shape data=-1,model=4",
      "  weft mesh --topology pods.json --ici=1,-1,8 --dcn=-1,1,1 --json",
      "  weft mesh --topology v5e:8x8 --shape=-1,8 --layout fewest-hops -o mesh.svg"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class MeshCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Option(
      names = "--shape",
      paramLabel = "SIZES",
      description = "The axes, the busiest last: 4,-1 or data=-1,model=4. A -1 takes the rest.")
  @Nullable String shape;

  @Option(
      names = "--ici",
      paramLabel = "SIZES",
      description = "Instead of --shape: the part of each axis inside a slice or host.")
  @Nullable String ici;

  @Option(
      names = "--dcn",
      paramLabel = "SIZES",
      description = "With --ici: how many slices or hosts each axis spans.")
  @Nullable String dcn;

  @Option(
      names = "--layout",
      paramLabel = "LAYOUT",
      description = "reference (AXLearn's, the default) or fewest-hops.")
  String layoutName = "reference";

  @Mixin TopologySource source;

  @Option(names = "--json", description = "Print JSON; the default for -o NAME.json.")
  boolean json;

  @Option(names = "--svg", description = "Draw the chips and rings; the default for -o NAME.svg.")
  boolean svg;

  @Mixin Output output;

  @Override
  public Integer call() throws IOException {
    Warnings.ofVariables(spec.commandLine().getErr());
    if (json && svg) {
      throw new IllegalArgumentException("choose one of --json and --svg");
    }
    MeshShape request = request();
    Layout layout = layout();
    output.refuseToOverwrite(source.files());
    output.write(show(DeviceMesh.of(source.load(), request, layout), layout), spec);
    return 0;
  }

  private String show(DeviceMesh mesh, Layout layout) {
    if (json || (!svg && output.endsWith(".json"))) {
      return MeshText.json(mesh, layout);
    }
    return svg || output.endsWith(".svg") ? MeshSvg.of(mesh, layout) : MeshText.grid(mesh, layout);
  }

  private MeshShape request() {
    if (shape != null && ici == null && dcn == null) {
      return MeshShape.parse(shape);
    }
    if (shape == null && ici != null && dcn != null) {
      return MeshShape.hybrid(MeshShape.parse(ici), MeshShape.parse(dcn));
    }
    throw new IllegalArgumentException(
        "give either --shape, as in --shape=4,-1, or both --ici and --dcn, as in --ici=1,-1 --dcn=-1,1");
  }

  private Layout layout() {
    return Arrays.stream(Layout.values())
        .filter(layout -> MeshText.spelling(layout).equalsIgnoreCase(layoutName.replace('_', '-')))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "--layout must be reference or fewest-hops, not \"" + layoutName + '"'));
  }
}
