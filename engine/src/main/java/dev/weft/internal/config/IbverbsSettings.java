package dev.weft.internal.config;

/**
 * The settings that only a real RDMA device uses.
 *
 * @param gidIndex the entry to use in the port's table of addresses (GIDs), or -1 for the best
 */
public record IbverbsSettings(int gidIndex) {
  /** The name of the variable, for messages. */
  public static final String GID_INDEX = "WEFT_VERBS_GID_INDEX";

  static IbverbsSettings read(Variables variables) {
    return new IbverbsSettings(variables.integer(GID_INDEX, -1, 0, 255));
  }
}
