package dev.weft.transport.verbs;

import dev.weft.settings.Variables;
import java.util.List;

/** The variables of the verbs transport. Loads no native code. */
public final class VerbsSettings {
  /** The names of the device matrix's variable; the first that is set wins. */
  public static final List<String> MATRIX =
      List.of("WEFT_VERBS_MATRIX", "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES");

  static final String DEVICE = "WEFT_VERBS_DEVICE";

  private VerbsSettings() {}

  /** Whether the user has named RDMA devices, so that {@code auto} should choose verbs. */
  public static boolean isRequested(Variables variables) {
    for (String name : MATRIX) {
      if (variables.text(name) != null) {
        return true;
      }
    }
    return variables.text(DEVICE) != null;
  }
}
