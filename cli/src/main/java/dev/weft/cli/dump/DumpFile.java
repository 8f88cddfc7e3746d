package dev.weft.cli.dump;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A file that may hold a dump, by itself on disk or as a member of an archive. */
final class DumpFile {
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

  /** The bytes as they are stored, which may be compressed. */
  InputStream open() throws IOException {
    return member == null ? Files.newInputStream(path) : new ByteArrayInputStream(member);
  }

  @Override
  public String toString() {
    return label;
  }
}
