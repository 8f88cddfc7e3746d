package dev.weft.bootstrap;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;

/**
 * The file through which rank 0 tells the ranks of its own host where it listens, when the launcher
 * names no port. It exists only while the job forms, and only its owner can read it.
 */
final class PortFile {
  private final Path path;

  PortFile(String key) {
    long hash = 0;
    String name = System.getProperty("user.name") + " " + key;
    for (int i = 0; i < name.length(); i++) {
      hash = (hash + name.charAt(i)) * 0x9e37_79b9_7f4a_7c15L;
    }
    path =
        Path.of(System.getProperty("java.io.tmpdir"), "weft-" + Long.toHexString(hash) + ".port");
  }

  Path path() {
    return path;
  }

  void write(int port) throws IOException {
    Files.deleteIfExists(path);
    try (var file =
        Files.newByteChannel(
            path,
            EnumSet.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
      file.write(StandardCharsets.UTF_8.encode(port + " " + ProcessHandle.current().pid() + "\n"));
    }
  }

  /** The port, or 0 if no living rank 0 has written one yet. */
  int read() throws IOException {
    try {
      if (Files.getPosixFilePermissions(path, LinkOption.NOFOLLOW_LINKS).size() > 2) {
        throw new IOException("others can use " + path + ", so rank 0 did not write it");
      }
      String text = Files.readString(path);
      String[] fields = text.strip().split(" ", -1);
      boolean whole = text.endsWith("\n") && fields.length == 2;
      return whole && ProcessHandle.of(Long.parseLong(fields[1])).isPresent()
          ? Math.clamp(Integer.parseInt(fields[0]), 0, 65_535)
          : 0;
    } catch (NoSuchFileException | NumberFormatException e) {
      return 0;
    }
  }

  void delete() {
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      EventLoop.log(Level.WARNING, "Weft could not delete " + path + ": " + e);
    }
  }
}
