package dev.weft.internal.rendezvous;

import dev.weft.internal.net.EventLoop;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The file through which rank 0 tells the ranks of its own host where it listens, when the launcher
 * names no port. It exists only while the job forms, and only its owner can read it. Its name ends
 * in a random number, so that no other user can take the name first, and their files are ignored.
 */
final class PortFile {
  private static final String SUFFIX = ".port";

  private final Path folder = Path.of(System.getProperty("java.io.tmpdir"));
  private final String prefix;
  private @Nullable Path written;

  PortFile(String key) {
    prefix = "weft-" + Long.toHexString(RendezvousAddress.digest(key)) + "-";
  }

  /** The file's name, with a star for the random part. */
  String pattern() {
    return folder.resolve(prefix) + "*" + SUFFIX;
  }

  void write(int port) throws IOException {
    for (Path stale : find()) {
      Files.deleteIfExists(stale);
    }
    written = Files.createTempFile(folder, prefix, SUFFIX);
    String line = port + " " + ProcessHandle.current().pid() + "\n";
    Files.writeString(written, line, StandardOpenOption.WRITE);
  }

  /** The port, or 0 if no living rank 0 has written one yet. */
  int read() throws IOException {
    for (Path file : find()) {
      int port = portIn(file);
      if (port != 0) {
        return port;
      }
    }
    return 0;
  }

  void delete() {
    try {
      if (written != null) {
        Files.deleteIfExists(written);
      }
    } catch (IOException e) {
      EventLoop.log(Level.WARNING, "Weft could not delete " + written + ": " + e);
    }
  }

  /** This user's files for this job. */
  List<Path> find() throws IOException {
    List<Path> own = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        if (file.getFileName().toString().startsWith(prefix) && isOwn(file)) {
          own.add(file);
        }
      }
    } catch (IOException e) {
      throw new IOException(
          "it cannot look for the port file (" + e + "); set java.io.tmpdir or WEFT_COORDINATOR",
          e);
    }
    return own;
  }

  private static boolean isOwn(Path file) throws IOException {
    try {
      return OwnerOnlyFiles.problemWith(file) == null;
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  private static int portIn(Path file) throws IOException {
    try {
      String text = Files.readString(file);
      String[] fields = text.strip().split(" ", -1);
      boolean whole = text.endsWith("\n") && fields.length == 2;
      return whole && ProcessHandle.of(Long.parseLong(fields[1])).isPresent()
          ? Math.clamp(Integer.parseInt(fields[0]), 0, 65_535)
          : 0;
    } catch (NoSuchFileException | NumberFormatException e) {
      return 0;
    }
  }
}
