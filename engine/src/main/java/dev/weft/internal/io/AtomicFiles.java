package dev.weft.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.concurrent.ThreadLocalRandom;

/** Writes files so that a reader sees the old content or the new, and never a part. */
public final class AtomicFiles {
  private static final int BUFFER_BYTES = 1 << 16;
  private static final int MOST_LINKS = 40;

  /** The content of a file. */
  public interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  private AtomicFiles() {}

  /** Creates or replaces a file that Weft named. A link of that name is replaced, not followed. */
  public static void replace(Path file, Content content) throws IOException {
    replace(file, content, false);
  }

  /** Saves text as UTF-8; see {@link #save(Path, Content)}. */
  public static void save(Path file, String text) throws IOException {
    save(file, out -> out.write(text.getBytes(UTF_8)));
  }

  /**
   * Writes a file that the user named. Links are followed, a file that is replaced keeps its
   * permissions, and a device, a pipe or an open descriptor is written as it is.
   *
   * @throws FileSystemException with the user's name for the file, and the cause
   */
  public static void save(Path file, Content content) throws IOException {
    try {
      Path target = followLinks(file.toAbsolutePath());
      if (isDescriptor(target) || (Files.exists(target) && !Files.isRegularFile(target))) {
        try (OutputStream out =
            new BufferedOutputStream(
                Files.newOutputStream(target, StandardOpenOption.APPEND), BUFFER_BYTES)) {
          content.writeTo(out);
        }
      } else if (Files.exists(target) && !Files.isWritable(target)) {
        throw new AccessDeniedException(target.toString());
      } else if (!Files.isWritable(target.resolveSibling("."))) {
        throw new IOException("its folder is not writable");
      } else {
        replace(target, content, Files.exists(target));
      }
    } catch (IOException e) {
      throw cannotWrite(file, e);
    }
  }

  /** A failure that names the file and the cause; the JDK's give only one of the two. */
  public static FileSystemException cannotWrite(Path file, IOException cause) {
    var failure =
        new FileSystemException(file.toString(), null, "cannot be written: " + explain(cause));
    failure.initCause(cause);
    return failure;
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

  private static void replace(Path file, Content content, boolean overUsersFile)
      throws IOException {
    long unique = ThreadLocalRandom.current().nextLong();
    Path draft = file.resolveSibling(".weft-" + Long.toHexString(unique) + ".tmp");
    OutputStream raw = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW);
    try {
      try (OutputStream out = new BufferedOutputStream(raw, BUFFER_BYTES)) {
        if (overUsersFile) {
          copyAccess(file, draft);
        }
        content.writeTo(out);
      }
      if (overUsersFile) {
        // Some file systems report a full disk only now.
        try (FileChannel written = FileChannel.open(draft, StandardOpenOption.WRITE)) {
          written.force(false);
        }
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static void copyAccess(Path from, Path to) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(to, PosixFileAttributeView.class);
    if (view != null) {
      PosixFileAttributes old = Files.readAttributes(from, PosixFileAttributes.class);
      view.setPermissions(old.permissions());
      try {
        view.setGroup(old.group());
        view.setOwner(old.owner());
      } catch (FileSystemException e) {
        // Only root may give a file away, so the new file is the writer's.
      }
    }
  }

  /** Unlike {@code toRealPath}, this follows a link to a file that does not exist yet. */
  private static Path followLinks(Path file) throws IOException {
    Path target = file;
    for (int links = 0; !isDescriptor(target) && Files.isSymbolicLink(target); links++) {
      if (links == MOST_LINKS) {
        throw new IOException("too many levels of symbolic links");
      }
      target = target.resolveSibling(Files.readSymbolicLink(target));
    }
    return target;
  }

  /** A new file under the name of the one that {@code /dev/stdout} leads to would not be open. */
  private static boolean isDescriptor(Path file) throws IOException {
    Path folder = file.resolveSibling(".").toRealPath();
    return folder.startsWith("/proc") || folder.startsWith("/dev/fd");
  }
}
