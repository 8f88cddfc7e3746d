package dev.weft.internal.recorder.dump;

import dev.weft.internal.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;

/**
 * The folder for dumps.
 *
 * @param path where it is
 * @param isDefault whether it is the user's folder among the temporary files
 */
public record TraceFolder(Path path, boolean isDefault) {
  /** The folder of a rank that was started in this process's environment. */
  public static TraceFolder ofEnvironment() {
    return of(new Settings(System.getenv()).traceFolder());
  }

  /** The folder that the user chose, or else the default. */
  public static TraceFolder of(@Nullable Path chosen) {
    if (chosen == null) {
      StringBuilder name = new StringBuilder("weft-trace-");
      for (char c : System.getProperty("user.name", "").toCharArray()) {
        name.append(c < 128 && Character.isLetterOrDigit(c) ? c : '_');
      }
      return new TraceFolder(Path.of(System.getProperty("java.io.tmpdir"), name.toString()), true);
    }
    return new TraceFolder(chosen, false);
  }

  /** Creates the folder if need be. The default one must be this user's own. */
  public void create() throws IOException {
    if (!isDefault || !path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      if (!Files.isDirectory(path)) {
        Files.createDirectories(path);
      }
      return;
    }
    Files.createDirectories(
        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    // Anyone can take a name among the temporary files first. A new file shows who we are.
    Path probe = Files.createTempFile(path, ".owner", ".tmp");
    try {
      if (!Files.getOwner(probe).equals(Files.getOwner(path, LinkOption.NOFOLLOW_LINKS))) {
        throw new IOException("the folder belongs to another user");
      }
    } finally {
      Files.deleteIfExists(probe);
    }
  }
}
