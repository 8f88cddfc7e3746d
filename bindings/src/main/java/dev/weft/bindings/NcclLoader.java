package dev.weft.bindings;

import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Chooses the NCCL that the bindings call. Unlike a driver, NCCL often lies where the dynamic
 * linker does not look, so the user may name it. A JVM keeps the first one that it loads.
 */
public final class NcclLoader {
  /** Every library that Weft can use has this function, and no other library has it. */
  private static final String SAMPLE_SYMBOL = "ncclGetVersion";

  private record Loaded(String name, SymbolLookup symbols) {}

  /** Empty until a library is loaded, and then never changed. */
  private static Optional<Loaded> chosen = Optional.empty();

  private NcclLoader() {}

  /**
   * Loads the system's library, unless one is loaded, and returns the name of the one in use.
   *
   * @throws UnsatisfiedLinkError with the cause and a remedy
   */
  public static String load() {
    return loaded().name();
  }

  /**
   * Loads a library, given as its file, its folder or the folder above {@code lib}, and returns the
   * file's name.
   *
   * @throws UnsatisfiedLinkError if there is no NCCL there, or the JVM already uses another
   */
  public static String load(Path path) {
    Path file = fileIn(path);
    Loaded wanted;
    try {
      wanted = new Loaded(file.toString(), NativeLibrary.openFile(file));
    } catch (IllegalArgumentException | IllegalCallerException e) {
      throw (UnsatisfiedLinkError) new UnsatisfiedLinkError(e.getMessage()).initCause(e);
    }
    if (wanted.symbols().find(SAMPLE_SYMBOL).isEmpty()) {
      throw new UnsatisfiedLinkError(file + " is not NCCL, because it lacks " + SAMPLE_SYMBOL);
    }
    Loaded used = choose(() -> wanted);
    // Comparing addresses sees through links, and through the dynamic linker's search.
    if (!used.symbols().find(SAMPLE_SYMBOL).equals(wanted.symbols().find(SAMPLE_SYMBOL))) {
      throw new UnsatisfiedLinkError(
          file + " cannot be used, because this JVM already uses " + used.name());
    }
    return wanted.name();
  }

  /** The lookup that generated code uses; it throws {@link UnsatisfiedLinkError} with a remedy. */
  public static SymbolLookup lookup() {
    return symbol -> {
      Loaded library = loaded();
      return Optional.of(
          library
              .symbols()
              .find(symbol)
              .orElseThrow(
                  () ->
                      new UnsatisfiedLinkError(
                          library.name() + " lacks " + symbol + ": update it")));
    };
  }

  private static Loaded loaded() {
    return choose(() -> new Loaded(NativeLibrary.NCCL.fileName(), NativeLibrary.NCCL.open()));
  }

  private static synchronized Loaded choose(Supplier<Loaded> ifFirst) {
    Loaded library = chosen.orElseGet(ifFirst);
    chosen = Optional.of(library);
    return library;
  }

  private static Path fileIn(Path path) {
    if (!Files.isDirectory(path)) {
      return path;
    }
    String name = NativeLibrary.NCCL.fileName();
    return Stream.of(path.resolve(name), path.resolve("lib").resolve(name))
        .filter(Files::isRegularFile)
        .findFirst()
        .orElseThrow(() -> new UnsatisfiedLinkError(path + " holds no " + name));
  }
}
