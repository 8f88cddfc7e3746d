package dev.weft.internal.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The settings of the verbs transport. The names of its variables are public for messages.
 *
 * @param profile the kind of connection that the user asks for
 * @param profileText the same as it was written, or null if it is unset
 * @param smallFramesOnly whether even large messages must travel in 4 KiB frames
 * @param prefersRing whether groups should talk to their ring neighbours only
 * @param matrixFile the file of the {@link DeviceMatrix}, or null on a switch
 */
public record VerbsSettings(
    Profile profile,
    @Nullable SettingText profileText,
    boolean smallFramesOnly,
    boolean prefersRing,
    @Nullable Path matrixFile) {
  /** The names of the device matrix's variable; the first that is set wins. */
  public static final List<String> MATRIX =
      List.of("WEFT_VERBS_MATRIX", "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES");

  public static final String DEVICE = "WEFT_VERBS_DEVICE";
  public static final String PROFILE = "WEFT_VERBS_PROFILE";

  /** A kind of RDMA connection. */
  public enum Profile {
    /** RC if every device of the job has it, and otherwise UC. */
    AUTO,
    /** Reliable connections, with remote writes. */
    RC,
    /** Unreliable connections, with sends and receives only. */
    UC
  }

  static VerbsSettings read(Variables variables) {
    String profile = variables.choice(PROFILE, List.of("auto", "rc", "uc"));
    // JACCL's variables count by their presence, whatever they hold.
    boolean jacclRing = variables.isPresent("JACCL_RING") || variables.isPresent("MLX_JACCL_RING");
    boolean smallFramesOnly = variables.flag("WEFT_VERBS_SMALL_FRAMES", false);
    boolean prefersRing = variables.flag("WEFT_VERBS_RING", jacclRing);
    String matrix = readMatrix(variables);
    return new VerbsSettings(
        Profile.valueOf(profile.toUpperCase(Locale.ROOT)),
        variables.unchecked(PROFILE),
        smallFramesOnly,
        prefersRing,
        matrix == null ? null : Path.of(matrix));
  }

  static boolean namesDevices(Variables variables) {
    return readMatrix(variables) != null || variables.text(DEVICE) != null;
  }

  static @Nullable String readMatrix(Variables variables) {
    for (String name : MATRIX) {
      String file = variables.text(name);
      if (file != null) {
        return file;
      }
    }
    return null;
  }

  static List<String> readDevices(Variables variables) {
    int most = DeviceMatrix.MOST_CABLES;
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
}
