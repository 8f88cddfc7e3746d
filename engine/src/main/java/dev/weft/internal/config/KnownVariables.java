package dev.weft.internal.config;

import dev.weft.internal.text.Printable;
import dev.weft.internal.text.Spelling;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** The names of Weft's variables, so that a misspelt one does not go unnoticed. */
public final class KnownVariables {
  /** The unknown names, with commas between, that a launcher has warned of for all its ranks. */
  public static final String WARNED = "WEFT_WARNED";

  /** The file through which a rank tells its launcher that it has joined an elastic job. */
  public static final String JOIN_MARK = "WEFT_JOIN_MARK";

  /** Every name that the engine or the command reads. */
  static final List<String> NAMES =
      List.of(
          "WEFT_ADDRESS",
          "WEFT_ATTEMPT",
          "WEFT_COORDINATOR",
          "WEFT_ENCRYPT",
          "WEFT_HOST_ID",
          "WEFT_INTERFACE",
          "WEFT_JOIN_TIMEOUT",
          "WEFT_LIVENESS",
          "WEFT_MEMBERS",
          "WEFT_MEMBERS_FILE",
          "WEFT_NCCL",
          "WEFT_NCCL_LIBRARY",
          "WEFT_PORTS",
          "WEFT_RANK",
          "WEFT_REPRODUCIBLE",
          "WEFT_TCP_STRIPES",
          "WEFT_TIMEOUT",
          "WEFT_TOKEN",
          "WEFT_TRACE_DIR",
          "WEFT_TRACE_ENTRIES",
          "WEFT_TRACE_STACKS",
          "WEFT_TRANSPORT",
          "WEFT_VERBS_DEVICE",
          "WEFT_VERBS_GID_INDEX",
          "WEFT_VERBS_MATRIX",
          "WEFT_VERBS_PCI_RELAXED_ORDERING",
          "WEFT_VERBS_PKEY",
          "WEFT_VERBS_PKEY_VALUE",
          "WEFT_VERBS_PROFILE",
          "WEFT_VERBS_RETRY_CNT",
          "WEFT_VERBS_RING",
          "WEFT_VERBS_SL",
          "WEFT_VERBS_SMALL_FRAMES",
          "WEFT_VERBS_TC",
          "WEFT_VERBS_TIMEOUT",
          "WEFT_WORLD_SIZE");

  private KnownVariables() {}

  /** Those of the names that look like Weft's and are not, in alphabetical order. */
  public static List<String> unknown(Collection<String> names) {
    List<String> unknown = new ArrayList<>();
    for (String name : names) {
      if (name.regionMatches(true, 0, "WEFT", 0, 4)
          && (name.startsWith("WEFT_") || NAMES.contains(normalized(name)))
          && !isKnown(name)) {
        unknown.add(name);
      }
    }
    unknown.sort(null);
    return unknown;
  }

  /** What to say of an unknown name. The value is left out, since it may be a secret. */
  static String warning(String name) {
    return Printable.of(name)
        + " is set, but Weft has no such variable and ignores it; the nearest name is "
        + Spelling.nearest(normalized(name), NAMES);
  }

  private static boolean isKnown(String name) {
    return NAMES.contains(name)
        || name.equals(WARNED)
        || name.equals(JOIN_MARK)
        // Those of Weft's own tests.
        || name.startsWith("WEFT_TEST_")
        || name.equals("WEFT_REQUIRE_NATIVE_TESTS");
  }

  private static String normalized(String name) {
    return name.strip().toUpperCase(Locale.ROOT).replace('.', '_').replace('-', '_');
  }
}
