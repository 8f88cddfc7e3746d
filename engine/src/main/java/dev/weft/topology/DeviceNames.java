package dev.weft.topology;

import java.text.Normalizer;
import java.util.List;
import java.util.Locale;

/**
 * Restores JAX's spelling of the platforms and kinds in a file. Layouts compare them exactly, so a
 * capital letter or a no-break space would silently give another mesh.
 */
final class DeviceNames {
  private static final List<String> PLATFORMS = List.of("tpu", "gpu", "cpu");
  private static final List<String> KINDS =
      List.of(
          "TPU v2",
          "TPU v3",
          "TPU v4",
          "TPU v4 lite",
          "TPU v5 lite",
          "TPU v5e",
          "TPU v5p",
          "TPU v6 lite",
          "TPU v6e",
          "TPU7",
          "TPU7x",
          "TPU8i");
  private static final List<String> KIND_LETTERS =
      KINDS.stream().map(DeviceNames::letters).toList();

  private DeviceNames() {}

  static String platform(String typed) {
    String letters = letters(typed);
    if (letters.equals("cuda") || letters.equals("rocm")) {
      return "gpu";
    }
    return PLATFORMS.contains(letters) ? letters : typed;
  }

  static String kind(String typed) {
    int known = KIND_LETTERS.indexOf(letters(typed));
    return known < 0 ? typed : KINDS.get(known);
  }

  /** The letters and digits alone, in lower case and in their plain forms. */
  static String letters(String text) {
    StringBuilder letters = new StringBuilder();
    Normalizer.normalize(text, Normalizer.Form.NFKC)
        .toLowerCase(Locale.ROOT)
        .codePoints()
        .filter(Character::isLetterOrDigit)
        .forEachOrdered(letters::appendCodePoint);
    return letters.toString();
  }
}
