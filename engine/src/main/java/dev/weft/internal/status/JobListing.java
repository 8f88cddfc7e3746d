package dev.weft.internal.status;

import dev.weft.internal.config.EncryptionSetting;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.Proc;
import dev.weft.internal.rendezvous.Membership;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes a job known to its user's observers on this host. A rank keeps the listing in an open file
 * that has no name, and observers read it through {@code /proc/PID/fd}. So the kernel keeps other
 * users out, and removes the listing however the rank ends.
 */
final class JobListing {
  private static final String PREFIX = "weft-status-";
  private static final String SUFFIX = ".job";

  /**
   * What a listing holds.
   *
   * @param members the membership, as the rank knew it when it joined
   * @param key proves the right to observe this job, and to do nothing else
   * @param encryption the job's setting
   */
  record Entry(Membership members, JobToken key, EncryptionSetting encryption) {}

  private final OutputStream file;

  private JobListing(OutputStream file) {
    this.file = file;
  }

  /** Returns null if that is not possible, which must not keep a job from running. */
  static @Nullable JobListing publish(Membership members, Credentials credentials) {
    MessageEncoder out = new MessageEncoder().putInt(AuthHandshake.VERSION);
    MemberList.encode(members, out.putText(Proc.namespace("net")));
    out.putText(credentials.token().observerKey(members.jobId()));
    byte[] entry = out.putByte(credentials.encryption().ordinal()).toBytes();
    OutputStream file = null;
    try {
      Path path = Files.createTempFile(PREFIX, SUFFIX);
      try {
        // Unlike a channel, a stream still works in an interrupted thread.
        file = new FileOutputStream(path.toFile());
      } finally {
        Files.delete(path);
      }
      file.write(entry);
      return new JobListing(file);
    } catch (IOException e) {
      EventLoop.log(Level.DEBUG, "weft status will need this job's address: " + e);
      if (file != null) {
        EventLoop.closeQuietly(file);
      }
      return null;
    }
  }

  void withdraw() {
    EventLoop.closeQuietly(file);
  }

  /**
   * One entry for each job that has a rank of this user in this network, in the order of their ids.
   */
  static List<Entry> find() throws IOException {
    Map<String, Entry> jobs = new TreeMap<>();

    try (DirectoryStream<Path> processes = Files.newDirectoryStream(Path.of("/proc"), "[0-9]*")) {
      for (Path process : processes) {
        for (Entry entry : heldBy(process)) {
          jobs.merge(
              HexFormat.of().toHexDigits(entry.members.firstJobId()),
              entry,
              (one, other) -> one.members.epoch() >= other.members.epoch() ? one : other);
        }
      }
    }
    return List.copyOf(jobs.values());
  }

  /** The listings in a process's folder of {@code /proc}, if it is this user's. */
  static List<Entry> heldBy(Path process) {
    List<Entry> entries = new ArrayList<>();
    try {
      if (Files.getOwner(process).equals(Files.getOwner(Path.of("/proc/self")))) {
        try (DirectoryStream<Path> listings =
            Files.newDirectoryStream(process.resolve("fd"), JobListing::isListing)) {
          listings.forEach(descriptor -> read(descriptor, entries));
        }
      }
    } catch (IOException | DirectoryIteratorException e) {
      // The process has ended, or is closed to us.
    }
    return entries;
  }

  static boolean isListing(Path descriptor) {
    try {
      String name = String.valueOf(Files.readSymbolicLink(descriptor).getFileName());
      return name.startsWith(PREFIX) && name.endsWith(SUFFIX + " (deleted)");
    } catch (IOException closedMeanwhile) {
      return false;
    }
  }

  private static void read(Path descriptor, List<Entry> entries) {
    try {
      MessageDecoder in = new MessageDecoder(Files.readAllBytes(descriptor));
      // In another network namespace, the same addresses would lead elsewhere.
      if (in.getInt() == AuthHandshake.VERSION && in.getText().equals(Proc.namespace("net"))) {
        entries.add(
            new Entry(
                MemberList.decode(in),
                new JobToken(in.getText()),
                in.getChoice(EncryptionSetting.values())));
      }
    } catch (IOException | MessageDecoder.MalformedException e) {
      // It was closed meanwhile, or is still being written.
    }
  }
}
