package dev.weft.internal.admission;

import dev.weft.internal.config.Variables;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.rendezvous.OwnerOnlyFiles;
import dev.weft.internal.rendezvous.RendezvousAddress;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The file in which members leave their addresses for a rank that is restarted. It outlives them,
 * and is only a hint: whoever listens there must still prove the token, and belong to the job.
 */
public final class MembersFile {
  static final String VARIABLE = "WEFT_MEMBERS_FILE";
  private static final String JOB = "# Weft job ";
  private static final Pattern JOB_LINE = Pattern.compile(JOB + "(\\p{XDigit}{16})");
  private static final long MOST_BYTES = 16 << 20;

  /** A default file that no member has touched for this long is left from a job that has ended. */
  private static final Duration STALE = Duration.ofDays(1);

  /**
   * What a file says.
   *
   * @param job the id with which the job began, or 0 if the file does not say
   * @param addresses unresolved
   */
  record Content(long job, List<InetSocketAddress> addresses) {}

  private final @Nullable Path path;
  private final Path defaultFolder;
  private final boolean isDefault;
  private boolean warned;

  /** Without the variable, the key names the file. Without either, there is none. */
  MembersFile(Variables variables, @Nullable String key) {
    String chosen = variables.text(VARIABLE);
    isDefault = chosen == null;
    String user = System.getProperty("user.name", "").replaceAll("\\W", "_");
    defaultFolder = Path.of(System.getProperty("java.io.tmpdir"), "weft-members-" + user);
    if (chosen != null) {
      path = Path.of(chosen).toAbsolutePath();
      if (Files.isDirectory(path)) {
        throw variables.invalid(VARIABLE, "the name of a file, not of a folder");
      }
    } else {
      path = key == null ? null : defaultFolder.resolve(key);
    }
  }

  /** A failure is logged once, since the job works until a rank must be replaced. */
  public synchronized void write(Roster roster) {
    if (path == null) {
      return;
    }
    StringBuilder text =
        new StringBuilder(JOB).append(HexFormat.of().toHexDigits(roster.firstJobId())).append('\n');
    roster.addresses().forEach(address -> text.append(LocalAddresses.show(address)).append('\n'));
    try {
      Path folder = Objects.requireNonNull(path.getParent());
      makeFolder(folder);
      if (isDefault) {
        removeStale(folder);
      }
      if (!isDefault && Files.isRegularFile(path) && !isMembersFile(path)) {
        throw new IOException("it holds something other than addresses");
      }
      AtomicFiles.replace(path, out -> out.write(text.toString().getBytes(StandardCharsets.UTF_8)));
    } catch (IOException e) {
      if (!warned) {
        EventLoop.log(
            Level.WARNING,
            ("Weft cannot write "
                    + Printable.of(path.toString())
                    + " ("
                    + AtomicFiles.explain(e)
                    + "), so a")
                + (" restarted rank may not find this job; set " + VARIABLE + " to another file"));
      }
      warned = true;
    }
  }

  /** Empty if there is no file yet. Lines that are no addresses are passed over. */
  Content read() {
    long job = 0;
    List<InetSocketAddress> addresses = new ArrayList<>();
    try {
      for (String line : path == null || !isTrusted() ? List.<String>of() : lines(path)) {
        Matcher header = JOB_LINE.matcher(line);
        InetSocketAddress address = parse(line);
        if (header.matches()) {
          job = HexFormat.fromHexDigitsToLong(header.group(1));
        } else if (address != null) {
          addresses.add(address);
        }
      }
    } catch (IOException e) {
      // No member has run on this host, and the other sources must do.
    }
    return new Content(job, addresses);
  }

  boolean isDefault() {
    return isDefault;
  }

  /** Where the {@link RecordFolder} is. By default all of the user's jobs share one. */
  Path recordFolder() {
    return isDefault ? defaultFolder.resolve("records") : Path.of(path + ".records");
  }

  /** Makes the folder of this file, or the record folder. */
  void makeFolder(Path folder) throws IOException {
    if (isDefault) {
      Files.createDirectories(
          defaultFolder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      if (!isTrusted()) {
        throw new IOException("its folder belongs to another user");
      }
    }
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder);
    }
  }

  /** Anyone can take a name among the temporary files first. */
  boolean isTrusted() throws IOException {
    return !isDefault
        || Files.getOwner(defaultFolder, LinkOption.NOFOLLOW_LINKS)
            .equals(OwnerOnlyFiles.currentUser());
  }

  /** A mistyped variable must not cost the user a file. */
  private static boolean isMembersFile(Path file) throws IOException {
    return lines(file).stream()
        .allMatch(line -> line.isEmpty() || line.startsWith("#") || parse(line) != null);
  }

  private static List<String> lines(Path file) throws IOException {
    if (!Files.isRegularFile(file) || Files.size(file) > MOST_BYTES) {
      throw new IOException("it is no list of addresses");
    }
    String text = new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    return text.replace("\uFEFF", "").lines().map(String::strip).toList();
  }

  private static @Nullable InetSocketAddress parse(String line) {
    try {
      RendezvousAddress.At at = RendezvousAddress.At.parse(line, VARIABLE);
      return InetSocketAddress.createUnresolved(at.hosts().getFirst(), at.ports().getFirst());
    } catch (IllegalArgumentException noAddress) {
      return null;
    }
  }

  private static void removeStale(Path folder) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, Files::isRegularFile)) {
      deleteOlder(STALE, files);
    }
  }

  static void deleteOlder(Duration age, Iterable<Path> files) throws IOException {
    Instant limit = Instant.now().minus(age);
    for (Path file : files) {
      long written = file.toFile().lastModified();
      if (written != 0 && Instant.ofEpochMilli(written).isBefore(limit)) {
        Files.deleteIfExists(file);
      }
    }
  }
}
