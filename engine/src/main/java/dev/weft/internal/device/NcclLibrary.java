package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.bindings.NcclLoader;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.bindings.generated.nccl.ncclConfig_v22700;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What came of loading NCCL. The bindings may be called only if there is no problem.
 *
 * @param name the file, or the name that the dynamic linker was given; empty if nothing loaded
 * @param version as {@code ncclGetVersion} gives it, or 0 if nothing loaded
 * @param problem why the library cannot be used, and what to do about that
 */
public record NcclLibrary(String name, int version, Optional<String> problem) {
  /**
   * Before this version, a call that does not block keeps its state in the calling thread. Weft
   * works on several communicators from one thread, and aborts them from another.
   */
  private static final int OLDEST_VERSION = 22703;

  /** The header gives this only inside {@code NCCL_CONFIG_INITIALIZER}. */
  private static final int CONFIG_MAGIC = 0xcafebeef;

  private static final int LONGEST_TEXT = 4096;

  /**
   * Loads NCCL if need be. It touches no GPU and throws nothing.
   *
   * @param path the library or its folder, or null for the system's
   */
  public static NcclLibrary load(@Nullable Path path) {
    try (Arena arena = Arena.ofConfined()) {
      String name = path == null ? NcclLoader.load() : NcclLoader.load(path);
      // A generated function cannot recover from a failed first use.
      var _ = NcclLoader.lookup().find("ncclGetVersion");
      MemorySegment out = arena.allocate(JAVA_INT);
      Nccl.ncclGetVersion(out);
      int version = out.get(JAVA_INT, 0);
      if (version >= OLDEST_VERSION) {
        return new NcclLibrary(name, version, Optional.empty());
      }
      String problem =
          "%s is NCCL %s, and Weft needs %s or newer: update it, or set WEFT_NCCL_LIBRARY to another"
              .formatted(name, versionText(version), versionText(OLDEST_VERSION));
      return new NcclLibrary(name, version, Optional.of(problem));
    } catch (UnsatisfiedLinkError e) {
      String remedy = path == null ? "" : "; correct WEFT_NCCL_LIBRARY";
      return new NcclLibrary("", 0, Optional.of(e.getMessage() + remedy));
    }
  }

  /** A version such as {@code 2.26.2}. */
  public static String versionText(int version) {
    // Up to 2.8, the minor version had one digit.
    int major = version < 10000 ? 1000 : 10000;
    return (version / major) + "." + (version % major / 100) + "." + (version % 100);
  }

  /** A {@code ncclConfig_t} whose communicator never blocks, with NCCL's defaults otherwise. */
  public static MemorySegment nonblockingConfig(Arena arena) {
    MemorySegment config = ncclConfig_v22700.allocate(arena).fill((byte) 0);
    int unset = Nccl.NCCL_CONFIG_UNDEF_INT();
    ncclConfig_v22700.size(config, config.byteSize());
    ncclConfig_v22700.magic(config, CONFIG_MAGIC);
    ncclConfig_v22700.version(config, Nccl.NCCL_VERSION_CODE());
    ncclConfig_v22700.blocking(config, 0);
    ncclConfig_v22700.cgaClusterSize(config, unset);
    ncclConfig_v22700.minCTAs(config, unset);
    ncclConfig_v22700.maxCTAs(config, unset);
    ncclConfig_v22700.splitShare(config, unset);
    ncclConfig_v22700.trafficClass(config, unset);
    ncclConfig_v22700.collnetEnable(config, unset);
    ncclConfig_v22700.CTAPolicy(config, unset);
    ncclConfig_v22700.shrinkShare(config, unset);
    ncclConfig_v22700.nvlsCTAs(config, unset);
    return config;
  }

  /** NCCL's words for a result, followed by the last warning that it gave in this process. */
  static String describe(int result) {
    String warning = text(Nccl.ncclGetLastError(MemorySegment.NULL)).strip();
    return text(Nccl.ncclGetErrorString(result))
        + " ("
        + result
        + ")"
        + (warning.isEmpty() ? "" : "; NCCL's last warning was: " + warning);
  }

  @SuppressWarnings("restricted")
  private static String text(MemorySegment pointer) {
    return pointer.reinterpret(LONGEST_TEXT).getString(0);
  }
}
