package dev.weft.internal.call;

import dev.weft.internal.text.Printable;

/**
 * The label of a call.
 *
 * @param text what errors and dumps show, which lacks the middle of a very long label
 * @param digest stands for the whole label in a {@link CallSignature}; 0 only for no label
 */
public record CallLabel(String text, int digest) {
  public static final CallLabel NONE = new CallLabel("", 0);

  static final int DIGEST_BITS = 24;
  private static final int LONGEST_SHOWN = 256;

  public static CallLabel of(String label) {
    if (label.isEmpty()) {
      return NONE;
    }
    // String.hashCode would do, but that short labels such as "Aa" and "BB" collide in it.
    long mixed = 0;
    for (int i = 0; i < label.length(); i++) {
      mixed = CallSignature.mix(mixed, label.charAt(i));
    }
    int digest = (int) (mixed >>> (Long.SIZE - DIGEST_BITS));
    return new CallLabel(shorten(label), Math.max(1, digest));
  }

  /** What follows a call's description, with a space before it; nothing if there is no label. */
  public String describe() {
    return digest == 0 ? "" : " labelled \"" + Printable.of(text) + "\"";
  }

  private static String shorten(String label) {
    if (label.codePointCount(0, label.length()) <= LONGEST_SHOWN) {
      return label;
    }
    return label.substring(0, label.offsetByCodePoints(0, LONGEST_SHOWN / 2))
        + "..."
        + label.substring(label.offsetByCodePoints(label.length(), -LONGEST_SHOWN / 2));
  }
}
