package dev.weft.bindings;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The system libraries behind the generated bindings. Each is found by the dynamic linker, so
 * {@code LD_LIBRARY_PATH} applies, and is opened only by a probe or by the first call into it.
 * Generated constants and struct layouts never need the library.
 */
public enum NativeLibrary {
  VERBS(
      "libibverbs.so.1",
      "install rdma-core (Debian: apt install libibverbs1 ibverbs-providers;"
          + " Fedora: dnf install libibverbs)"),
  CUDA("libcuda.so.1", "install NVIDIA's driver; in a container, pass the GPUs in (--gpus all)"),
  /** The system's NCCL. The bindings go through {@link NcclLoader}, which may choose another. */
  NCCL(
      "libnccl.so.2",
      "install NCCL, or set WEFT_NCCL_LIBRARY to the file or its folder (with PyTorch's wheel:"
          + " site-packages/nvidia/nccl/lib)"),
  NVML(
      "libnvidia-ml.so.1",
      "install NVIDIA's driver; in a container, pass the GPUs in (--gpus all)");

  private final String fileName;
  private final String remedy;

  NativeLibrary(String fileName, String remedy) {
    this.fileName = fileName;
    this.remedy = remedy;
  }

  /** The name that the dynamic linker is asked for. */
  public String fileName() {
    return fileName;
  }

  /** How to get the library. */
  public String remedy() {
    return remedy;
  }

  /**
   * Says why the library cannot be used and what to do about it, or nothing if it can. Call this
   * before any generated function, whose class cannot recover from a failed first use.
   *
   * @param symbols functions that the caller needs and that an old version may lack
   */
  public Optional<String> problem(String... symbols) {
    try {
      SymbolLookup library = open();
      for (String symbol : symbols) {
        require(library, symbol);
      }
      return Optional.empty();
    } catch (UnsatisfiedLinkError e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Whether the library can be loaded. */
  public boolean isAvailable() {
    return problem().isEmpty();
  }

  /** The lookup that generated code uses; it throws {@link UnsatisfiedLinkError} with a remedy. */
  public SymbolLookup lookup() {
    return symbol -> Optional.of(require(open(), symbol));
  }

  /**
   * Opens a library that the user named, such as a PJRT plugin, for the life of the JVM, and
   * returns the address of one function in it.
   *
   * @throws IllegalArgumentException if the file is missing, cannot be loaded or lacks the function
   */
  public static MemorySegment entryPoint(Path library, String symbol) {
    return openFile(library)
        .find(symbol)
        .orElseThrow(() -> new IllegalArgumentException(library + " does not export " + symbol));
  }

  static SymbolLookup openFile(Path library) {
    if (!Files.isRegularFile(library)) {
      throw new IllegalArgumentException(library + " is not a file");
    }
    try {
      return SymbolLookup.libraryLookup(library.toAbsolutePath(), Arena.global());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          library + " cannot be loaded as a shared library; ldd shows whether it lacks another", e);
    }
  }

  SymbolLookup open() {
    try {
      return SymbolLookup.libraryLookup(fileName, Arena.global());
    } catch (IllegalArgumentException e) {
      throw linkError(fileName + " cannot be loaded: " + remedy, e);
    } catch (IllegalCallerException e) {
      throw linkError(
          fileName
              + " cannot be loaded without native access: pass"
              + " --enable-native-access=dev.weft,dev.weft.bindings (ALL-UNNAMED on a class path)",
          e);
    }
  }

  private MemorySegment require(SymbolLookup library, String symbol) {
    return library
        .find(symbol)
        .orElseThrow(() -> new UnsatisfiedLinkError(fileName + " lacks " + symbol + ": update it"));
  }

  private static UnsatisfiedLinkError linkError(String message, Exception cause) {
    UnsatisfiedLinkError error = new UnsatisfiedLinkError(message);
    error.initCause(cause);
    return error;
  }
}
