package dev.weft.internal.rendezvous;

import dev.weft.internal.config.Variables;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.text.MessageFormats;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.UUID;

/**
 * The file in the user's home that holds the token of jobs that are given none. Every {@link
 * IOException} from here names the cause and the remedy.
 */
final class TokenFile {
  private static final String NAME = JobToken.FILE_NAME;
  private static final int MOST_BYTES = 4096;
  private static final String OR_SET = ", or give every rank the same WEFT_TOKEN";

  private final Path home;
  private final Path path;

  /** HOME comes first, as in the shell's {@code ~}. The JVM's own idea of it may be "?". */
  TokenFile(Variables variables) throws IOException {
    String name = variables.text("HOME");
    name = name != null ? name : new Variables(System.getenv()).text("HOME");
    name = name != null ? name : System.getProperty("user.home", "");
    try {
      home = Path.of(name);
    } catch (InvalidPathException e) {
      throw noHome(name, "has a name that this locale cannot spell");
    }
    if (!home.isAbsolute() || !Files.isDirectory(home)) {
      throw noHome(name, home.isAbsolute() ? "is missing" : "is not an absolute path");
    }
    if (!home.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      throw noHome(name, "has no POSIX permissions");
    }
    path = home.resolve(NAME);
  }

  Path path() {
    return path;
  }

  boolean exists() {
    return Files.exists(path, LinkOption.NOFOLLOW_LINKS);
  }

  String readOrCreate() throws IOException {
    if (!exists()) {
      create(path);
    }
    return read(path);
  }

  /** Does what {@link #readOrCreate} would, but leaves no new file. */
  void check() throws IOException {
    if (exists()) {
      read(path);
      return;
    }
    Path trial = home.resolve(NAME + "." + UUID.randomUUID());
    create(trial);
    try {
      read(trial);
    } finally {
      Files.delete(trial);
    }
  }

  /** A hard link appears whole and never replaces a file, on NFS too. A rename would replace. */
  private void create(Path file) throws IOException {
    try {
      Path draft = Files.createTempFile(home, NAME, ".tmp");
      try {
        // Unlike a channel, a stream still works in an interrupted thread.
        try (FileOutputStream out = new FileOutputStream(draft.toFile())) {
          out.write((TokenSource.random() + "\n").getBytes(StandardCharsets.UTF_8));
          out.getFD().sync();
        }
        Files.createLink(file, draft);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (FileAlreadyExistsException e) {
      // Another rank was first, and its token is everyone's.
    } catch (IOException e) {
      throw unusable("cannot be made (" + explain(e) + "); set HOME to a folder that is writable");
    }
  }

  private String read(Path file) throws IOException {
    String problem;
    byte[] bytes = {};
    try {
      problem = OwnerOnlyFiles.problemWith(file);
      if (problem == null) {
        try (InputStream in = new FileInputStream(file.toFile())) {
          bytes = in.readNBytes(MOST_BYTES + 1);
        }
      }
    } catch (IOException e) {
      problem = "cannot be read (" + explain(e) + "); mend that";
    }
    if (problem != null) {
      throw unusable(problem);
    }
    String token = TokenSource.trim(new String(bytes, StandardCharsets.UTF_8));
    if (token.isEmpty() || bytes.length > MOST_BYTES || !TokenSource.isText(token)) {
      throw unusable(
          (token.isEmpty() ? "is empty" : "is not a short text in UTF-8")
              + "; delete it to have a new one made");
    }
    return token;
  }

  private IOException unusable(String problem) {
    return new IOException("the token file " + path + " " + problem + OR_SET);
  }

  private static IOException noHome(String home, String problem) {
    return new IOException(
        ("there is no place for the token file, because the home \"" + home + "\" " + problem)
            + ("; set HOME to a folder of this user's" + OR_SET));
  }

  /** The JDK's messages often give only a path. */
  private static String explain(IOException failure) {
    return switch (failure) {
      case AccessDeniedException _ -> "permission denied";
      case NoSuchFileException _ -> "no such file or folder";
      case FileSystemException e when e.getReason() != null -> e.getReason();
      default -> MessageFormats.reason(failure);
    };
  }
}
