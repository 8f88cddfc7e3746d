package dev.weft.internal.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicFilesTest {
  @TempDir private Path folder;

  @Test
  void aFailedWriteLeavesTheOldFileAndNothingElse() throws IOException {
    Path file = Files.writeString(folder.resolve("out"), "old");
    AtomicFiles.Content failing =
        out -> {
          out.write(new byte[1 << 17]);
          throw new IOException("No space left on device");
        };
    assertThatIOException()
        .isThrownBy(() -> AtomicFiles.save(file, failing))
        .withMessage(file + ": cannot be written: No space left on device");
    assertThat(file).hasContent("old");
    assertThat(folder.toFile().list()).containsExactly("out");
  }

  @Test
  void aLinkIsFollowedAndPermissionsAreKept() throws IOException {
    Path file = folder.resolve("out");
    Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("out"));
    AtomicFiles.save(link, "first");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    AtomicFiles.save(link, "second");
    assertThat(link).isSymbolicLink();
    assertThat(file).hasContent("second");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
  }

  @Test
  void aLoopOfLinksIsAnError() throws IOException {
    Path link = Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));
    assertThatIOException()
        .isThrownBy(() -> AtomicFiles.save(link, "text"))
        .withMessageContaining("symbolic links");
  }
}
