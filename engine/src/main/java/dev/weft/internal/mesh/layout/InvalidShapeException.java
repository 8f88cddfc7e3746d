package dev.weft.internal.mesh.layout;

import dev.weft.internal.text.Printable;
import java.util.Locale;

/** Says why a list of devices cannot take a shape. */
public final class InvalidShapeException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** The kinds of refusal. Each message starts with its kind's headline. */
  enum Reason {
    RANKS_DIFFER("ICI and DCN ranks differ"),
    SEVERAL_UNKNOWNS("more than one -1"),
    CANNOT_INFER("cannot infer -1"),
    NEGATIVE_SIZE("negative axis size"),
    LEADING_AXIS("leading axis not a multiple of granule count"),
    NO_SPANNING_AXIS("no axis can span the granules"),
    DCN_SIZE("DCN size differs from granule count"),
    ICI_SIZE("ICI size differs from devices per granule"),
    SHAPE_SIZE("shape size differs from device count"),
    NO_DEVICES("no devices"),
    MIXED_PLATFORMS("mixed platforms"),
    MISSING_FIELD("device lacks a needed field"),
    UNEVEN_GRANULES("device count not a multiple of granule count"),
    GRANULE_GAPS("granule indices have gaps"),
    NOT_THREE_DIMENSIONAL("coordinates are not three-dimensional"),
    NOT_A_BOX("devices do not fill a box"),
    NOT_FLAT("v2/v3 box is not flat"),
    SEVERAL_CORES("kind needs one device per chip"),
    DUPLICATE_COORDINATES("duplicate coordinates");

    private final String headline;

    Reason(String headline) {
      this.headline = headline;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
    InvalidShapeException because(String format, Object... arguments) {
      return new InvalidShapeException(
          headline + ": " + String.format(Locale.ROOT, format, arguments));
    }
  }

  InvalidShapeException(String message) {
    super(Printable.of(message));
  }
}
