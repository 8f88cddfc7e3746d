package dev.weft.internal.probe;

import dev.weft.Config;
import dev.weft.bindings.NativeLibrary;
import dev.weft.internal.config.Settings;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.memory.Region;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.os.Proc;
import dev.weft.internal.rendezvous.TokenSource;
import dev.weft.internal.transport.verbs.FabricException;
import dev.weft.internal.transport.verbs.ibv.Ibverbs;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What this host offers, found by the same code that a job would run. */
public final class HostFacts {
  private HostFacts() {}

  /** The modules that need native access. */
  public static List<Module> nativeModules() {
    return List.of(HostFacts.class.getModule(), NativeLibrary.class.getModule());
  }

  /** Whether reductions can use vector instructions. */
  public static boolean hasVectorKernels() {
    return Kernels.vectorBits() > 0;
  }

  /** One line that gives the width of the vectors in use, or says why there are none. */
  public static String describeKernels() {
    return Kernels.describe();
  }

  /**
   * Whether other processes can map the memory of this one's arenas.
   *
   * @throws dev.weft.WeftException if there is no memory to try it with
   */
  public static boolean canShareMemory() {
    try (Arena arena = SharedArena.open()) {
      return Region.of(arena.allocate(1)) != null;
    }
  }

  /** The bytes of memory that this process could still get. */
  public static long availableMemory() {
    return Proc.availableMemory();
  }

  /**
   * Says where a job with these settings would get its token.
   *
   * @throws IOException with the cause and the remedy, if the job would have none
   */
  public static String describeToken(Config config) throws IOException {
    return TokenSource.describe(config);
  }

  /**
   * The names of the RDMA devices that libibverbs can use.
   *
   * @throws IOException if libibverbs cannot be asked
   */
  public static List<String> rdmaDevices(Settings settings) throws IOException {
    try {
      return new Ibverbs(settings, Duration.ZERO).deviceNames();
    } catch (FabricException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /**
   * Opens an RDMA device as a job would, and says why that fails, if it does.
   *
   * @throws IllegalArgumentException if an RDMA setting is bad
   */
  public static Optional<String> rdmaRefusal(Settings settings, String device) {
    try {
      new Ibverbs(settings, Duration.ZERO).open(device).close();
      return Optional.empty();
    } catch (FabricException e) {
      return Optional.of(e.reason());
    }
  }

  /**
   * Loads a PJRT plugin without starting it.
   *
   * @throws IllegalArgumentException if the file is not such a plugin
   */
  public static void loadPjrtPlugin(Path plugin) {
    NativeLibrary.entryPoint(plugin, "GetPjrtApi");
  }
}
