package dev.weft.recorder.dump;

import dev.weft.json.JsonWriter;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** Writes files so that a reader sees the old content or the new, and never a part. */
public final class DumpFiles {
  static final String PREFIX = "weft_trace_";

  /** The content of a file. */
  public interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  private DumpFiles() {}

  /** Writes one of Weft's dumps in both encodings. The job is in the name, so jobs never clash. */
  public static void write(Dump dump, Path folder) throws IOException {
    String name = PREFIX + Objects.requireNonNull(dump.origin()).job() + "_rank_" + dump.rank();
    replace(folder.resolve(name), out -> PickleWriter.write(DumpEncoder.forPickle(dump), out));
    replace(
        folder.resolve(name + ".json"), out -> JsonWriter.write(DumpEncoder.forJson(dump), out));
  }

  /** Creates or replaces a file atomically. */
  public static void replace(Path file, Content content) throws IOException {
    long unique = ThreadLocalRandom.current().nextLong();
    Path draft = file.resolveSibling(".weft-" + Long.toHexString(unique) + ".tmp");
    OutputStream raw = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW);
    try {
      try (OutputStream out = new BufferedOutputStream(raw, 1 << 16)) {
        content.writeTo(out);
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** The cause of a failure in words; the JDK's messages often give only a path. */
  public static String explain(Throwable failure) {
    return switch (failure) {
      case AccessDeniedException _ -> "permission denied";
      case NoSuchFileException _ -> "no such file or folder";
      case FileAlreadyExistsException _ -> "a file of that name is in the way";
      case FileSystemException e when e.getReason() != null -> e.getReason();
      case IOException e when e.getMessage() != null -> e.getMessage();
      default -> failure.toString();
    };
  }
}
