package dev.weft.internal.probe;

import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.device.NcclLibrary;
import java.util.Optional;

/**
 * The NCCL that this process would use.
 *
 * @param library its name and version, or nothing if none loads
 * @param problem why it cannot be used, and what to do about that
 */
public record NcclFacts(Optional<String> library, Optional<String> problem) {
  /** Loads the library. This touches no GPU. */
  public static NcclFacts query(NcclSettings settings) {
    NcclLibrary found = NcclLibrary.load(settings.library());
    String description = found.name() + " is NCCL " + NcclLibrary.versionText(found.version());
    return new NcclFacts(
        Optional.of(description).filter(_ -> found.version() > 0), found.problem());
  }
}
