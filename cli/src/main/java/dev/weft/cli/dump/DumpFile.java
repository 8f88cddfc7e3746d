package dev.weft.cli.dump;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A file that may hold a dump, by itself on disk or as a member of an archive. */
final class DumpFile {
  private static final long SECOND = 1_000_000_000;

  private final Path path;
  private final String label;
  private final DumpName name;
  private final byte @Nullable [] member;

  private DumpFile(Path path, String label, DumpName name, byte @Nullable [] member) {
    this.path = path;
    this.label = label;
    this.name = name;
    this.member = member;
  }

  static DumpFile of(Path path, DumpName name) {
    return new DumpFile(path, path.toString(), name, null);
  }

  /** A member of this file, which is an archive. */
  DumpFile member(String memberName, byte[] content) {
    return new DumpFile(
        path, memberName + " in " + label, DumpName.of(name.path() + "/" + memberName), content);
  }

  /** The file on disk, which for a member is its archive. */
  Path path() {
    return path;
  }

  boolean isMember() {
    return member != null;
  }

  DumpName name() {
    return name;
  }

  /** When the file was last changed at the latest, in nanoseconds since the Unix epoch, or 0. */
  long time() {
    try {
      long time = Files.getLastModifiedTime(path).to(TimeUnit.NANOSECONDS);
      // Some file systems and archives cut times down to one or two seconds.
      return time % SECOND == 0 ? time + (2 * SECOND) : time;
    } catch (IOException removedMeanwhile) {
      return 0;
    }
  }

  /** The bytes as they are stored, which may be compressed. */
  InputStream open() throws IOException {
    return member == null ? Files.newInputStream(path) : new ByteArrayInputStream(member);
  }

  @Override
  public String toString() {
    return label;
  }
}
