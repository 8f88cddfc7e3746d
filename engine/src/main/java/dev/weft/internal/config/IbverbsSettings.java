package dev.weft.internal.config;

import java.util.Locale;

/**
 * The settings that only a real RDMA device uses. The names of the variables are NCCL's, with
 * {@code WEFT_VERBS_} for {@code NCCL_IB_}, and are public for messages.
 *
 * @param gidIndex the entry to use in the port's table of addresses (GIDs), or -1 for the best
 * @param trafficClass the byte that a routed packet carries for its class of service
 * @param serviceLevel InfiniBand's class of service, which is the priority on a VLAN
 * @param partitionIndex the entry to use in the port's table of partition keys, or -1
 * @param partitionKey the key to look for in that table, or -1
 * @param timeout the exponent of the time that RC waits for an acknowledgement, or -1 to derive it
 * @param retryCount how often RC sends an unacknowledged packet again
 * @param relaxedOrdering whether the device may reorder its writes to memory where that is safe
 */
public record IbverbsSettings(
    int gidIndex,
    int trafficClass,
    int serviceLevel,
    int partitionIndex,
    int partitionKey,
    int timeout,
    int retryCount,
    boolean relaxedOrdering) {
  public static final String GID_INDEX = "WEFT_VERBS_GID_INDEX";
  public static final String PARTITION_INDEX = "WEFT_VERBS_PKEY";
  public static final String PARTITION_KEY = "WEFT_VERBS_PKEY_VALUE";

  /** The bits of a key that name its partition. The one above them marks a full member. */
  public static final int PARTITION_BITS = 0x7fff;

  static IbverbsSettings read(Variables variables) {
    int partitionIndex = readPartitionIndex(variables);
    int partitionKey = readPartitionKey(variables);
    if (partitionIndex >= 0 && partitionKey >= 0) {
      throw variables.invalid(
          PARTITION_INDEX, "nothing, as " + PARTITION_KEY + " names the partition already");
    }
    return new IbverbsSettings(
        variables.integer(GID_INDEX, -1, 0, 255),
        variables.integer("WEFT_VERBS_TC", 0, 0, 255),
        variables.integer("WEFT_VERBS_SL", 0, 0, 15),
        partitionIndex,
        partitionKey,
        // To verbs, 0 means that a lost packet is waited for without end.
        variables.integer("WEFT_VERBS_TIMEOUT", -1, 1, 31),
        variables.integer("WEFT_VERBS_RETRY_CNT", 7, 0, 7),
        variables.flag("WEFT_VERBS_PCI_RELAXED_ORDERING", true));
  }

  private static int readPartitionIndex(Variables variables) {
    String text = variables.text(PARTITION_INDEX);
    if (text != null && isHexadecimal(text)) {
      throw variables.invalid(
          PARTITION_INDEX,
          "an index in the port's table, such as 1, or give the key itself in " + PARTITION_KEY);
    }
    return variables.integer(PARTITION_INDEX, -1, 0, 0xffff);
  }

  /** The prefix is required, because 8001 would be a valid key in either base. */
  private static int readPartitionKey(Variables variables) {
    String text = variables.text(PARTITION_KEY);
    if (text == null) {
      return -1;
    }
    boolean wellFormed = text.toLowerCase(Locale.ROOT).matches("0x[0-9a-f]{1,4}");
    int key = wellFormed ? Integer.parseInt(text.substring(2), 16) : 0;
    if ((key & PARTITION_BITS) == 0) {
      throw variables.invalid(
          PARTITION_KEY, "a partition key from 0x0001 to 0x7fff, or from 0x8001 to 0xffff");
    }
    return key;
  }

  private static boolean isHexadecimal(String text) {
    return text.regionMatches(true, 0, "0x", 0, 2);
  }
}
