package dev.weft.internal.rendezvous;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import org.jspecify.annotations.Nullable;

/** Tells whether a file is one that only this process's user can have written, and can read. */
public final class OwnerOnlyFiles {
  private OwnerOnlyFiles() {}

  /** What is wrong with the file and how to mend it, to follow its name. Null if nothing is. */
  static @Nullable String problemWith(Path file) throws IOException {
    UserPrincipal user = currentUser();
    UserPrincipal owner = Files.getOwner(file, LinkOption.NOFOLLOW_LINKS);
    if (!owner.equals(user)) {
      return foreign(owner, user);
    }
    PosixFileAttributes target = Files.readAttributes(file, PosixFileAttributes.class);
    if (!target.owner().equals(user)) {
      return foreign(target.owner(), user);
    }
    if (!target.isRegularFile()) {
      return "is not a regular file; remove it";
    }
    String mode = PosixFilePermissions.toString(target.permissions());
    return mode.endsWith("------")
        ? null
        : "is open to other users (" + mode + "); run chmod 600 on it";
  }

  private static String foreign(UserPrincipal owner, UserPrincipal user) {
    return ("belongs to user " + owner.getName() + ", but this process runs as " + user.getName())
        + "; set HOME to this user's own home";
  }

  /** A container's user often has a number and no name, so the name is the last resort. */
  public static UserPrincipal currentUser() throws IOException {
    Path self = Path.of("/proc/self");
    return Files.exists(self)
        ? Files.getOwner(self)
        : self.getFileSystem()
            .getUserPrincipalLookupService()
            .lookupPrincipalByName(System.getProperty("user.name"));
  }
}
