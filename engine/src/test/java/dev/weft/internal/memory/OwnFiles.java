package dev.weft.internal.memory;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** What {@code /proc} shows of this JVM's shared files. A file is known by its inode number. */
final class OwnFiles {
  private OwnFiles() {}

  static Path pathOf(MemorySegment buffer) {
    return Path.of("/proc/self/fd/" + SharedFileHandle.descriptor(Region.of(buffer).handle()));
  }

  static long inodeOf(MemorySegment buffer) {
    return inodeOf(pathOf(buffer));
  }

  /** Whether a mapping or a descriptor keeps the file alive. */
  static boolean holds(long inode) {
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      List<String> maps =
          Files.readAllLines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1);
      return maps.stream()
              .anyMatch(line -> line.contains("/memfd:weft") && line.contains(" " + inode + " "))
          || descriptors.anyMatch(descriptor -> inodeOf(descriptor) == inode);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The inode of a shared file, or -1 for a descriptor that is something else or has gone. */
  private static long inodeOf(Path descriptor) {
    try {
      boolean ours = Files.readSymbolicLink(descriptor).toString().startsWith("/memfd:weft");
      return ours ? (Long) Files.getAttribute(descriptor, "unix:ino") : -1;
    } catch (IOException closedMeanwhile) {
      return -1;
    }
  }
}
