package dev.weft.internal.transport.verbs.ibv;

import static dev.weft.internal.config.IbverbsSettings.PARTITION_BITS;
import static dev.weft.internal.config.IbverbsSettings.PARTITION_INDEX;
import static dev.weft.internal.config.IbverbsSettings.PARTITION_KEY;

import dev.weft.internal.config.IbverbsSettings;
import dev.weft.internal.transport.verbs.FabricException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.StringJoiner;

/** A port's partition keys, which the subnet manager may order differently on each host. */
final class PartitionTable {
  private static final int UNREADABLE = -1;

  private final String device;
  private final Path folder;
  private final int length;

  /** The folder is the kernel's, with a file for each of the table's entries. */
  PartitionTable(String device, Path folder, int length) {
    this.device = device;
    this.folder = folder;
    this.length = length;
  }

  /** The entry that the settings ask for, or the first. */
  int choose(IbverbsSettings settings) {
    if (settings.partitionKey() >= 0) {
      return find(settings.partitionKey());
    }
    int index = settings.partitionIndex();
    if (index >= 0 && (index >= length || (key(index) & PARTITION_BITS) == 0)) {
      throw absent("at index " + index, PARTITION_INDEX);
    }
    return Math.max(index, 0);
  }

  /** Prefers full membership, because two limited members cannot reach each other. */
  private int find(int wanted) {
    int limited = -1;
    for (int index = 0; index < length; index++) {
      int key = key(index);
      if (key != UNREADABLE && (key & PARTITION_BITS) == (wanted & PARTITION_BITS)) {
        if (key > PARTITION_BITS) {
          return index;
        }
        limited = index;
      }
    }
    if (limited < 0) {
      throw absent("0x%04x".formatted(wanted), PARTITION_KEY);
    }
    return limited;
  }

  private FabricException absent(String which, String variable) {
    StringJoiner keys = new StringJoiner(", ").setEmptyValue("none that can be read in " + folder);
    for (int index = 0; index < length; index++) {
      int key = key(index);
      if (key != UNREADABLE && (key & PARTITION_BITS) != 0) {
        keys.add("0x%04x at index %s".formatted(key, index));
      }
    }
    return new FabricException(
        "%s has no partition key %s (it has %s); correct %s, or have the port added to the partition"
            .formatted(device, which, keys, variable));
  }

  private int key(int index) {
    try {
      return Integer.decode(Files.readString(folder.resolve(Integer.toString(index))).strip());
    } catch (IOException | NumberFormatException e) {
      return UNREADABLE;
    }
  }
}
