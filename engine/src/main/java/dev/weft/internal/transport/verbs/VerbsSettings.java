package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.Variables;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The variables of the verbs transport. Loads no native code. */
public final class VerbsSettings {
  /** The names of the device matrix's variable; the first that is set wins. */
  public static final List<String> MATRIX =
      List.of("WEFT_VERBS_MATRIX", "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES");

  static final String DEVICE = "WEFT_VERBS_DEVICE";
  static final String PROFILE = "WEFT_VERBS_PROFILE";
  static final String GID_INDEX = "WEFT_VERBS_GID_INDEX";

  private VerbsSettings() {}

  /** Whether the user has named RDMA devices, so that {@code auto} should choose verbs. */
  public static boolean isRequested(Variables variables) {
    return matrixFile(variables) != null || variables.text(DEVICE) != null;
  }

  static @Nullable Path matrixFile(Variables variables) {
    for (String name : MATRIX) {
      String file = variables.text(name);
      if (file != null) {
        return Path.of(file);
      }
    }
    return null;
  }

  /** This rank's devices on a switched fabric; empty if it names none. */
  static List<String> devices(Variables variables, int most) {
    String text = variables.text(DEVICE);
    List<String> names = new ArrayList<>();
    for (String name : text == null ? new String[0] : text.split(",", -1)) {
      if (name.isBlank() || names.size() == most) {
        throw variables.invalid(DEVICE, "1 to " + most + " device names, such as mlx5_0,mlx5_1");
      }
      names.add(name.strip());
    }
    return names;
  }

  static String profile(Variables variables) {
    return variables.choice(PROFILE, List.of("auto", "rc", "uc"));
  }

  static boolean smallFramesOnly(Variables variables) {
    return variables.flag("WEFT_VERBS_SMALL_FRAMES", false);
  }

  /** JACCL's variables count by their presence, whatever they hold. */
  static boolean prefersRing(Variables variables) {
    return variables.flag(
        "WEFT_VERBS_RING",
        variables.isPresent("JACCL_RING") || variables.isPresent("MLX_JACCL_RING"));
  }

  /** The GID table entry to use, or -1 to discover it. */
  static int gidIndex(Variables variables) {
    return variables.integer(GID_INDEX, -1, 0, 255);
  }
}
