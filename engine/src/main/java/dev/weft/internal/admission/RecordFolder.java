package dev.weft.internal.admission;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The {@link MemberRecord}s on this host, each in a file that only its member writes. A file is
 * named {@code JOB-MEMBER.LAUNCH}. The launch, which is "extra" for an extra rank, is the same for
 * a rank that is restarted.
 */
final class RecordFolder {
  private static final String EXTRA = "extra";
  private static final String ID = "[0-9a-f]".repeat(16);

  private static final Duration FORGOTTEN = Duration.ofDays(30);

  private final MembersFile file;
  private final Path path;
  private final @Nullable String launch;

  RecordFolder(MembersFile file, @Nullable LaunchPlace place) {
    this.file = file;
    path = file.recordFolder();
    if (place == null) {
      launch = null;
    } else {
      // A file that the user has named stands for one job, wherever its coordinator is.
      launch = file.isDefault() ? place.key() : Integer.toHexString(place.attempt().hashCode());
    }
  }

  /** Whether anybody could ever look for this participant's record. */
  boolean keeps(Participant participant) {
    return participant.isExtra() || launch != null;
  }

  /** A durable record also outlasts a crash of this host. */
  void write(MemberRecord record, boolean durable) throws IOException {
    file.makeFolder(path);
    Path target = fileOf(record.job(), record.self());
    AtomicFiles.replace(target, out -> out.write(record.encode()));
    if (durable) {
      try (FileChannel written = FileChannel.open(target, StandardOpenOption.WRITE)) {
        written.force(true);
      }
    }
  }

  boolean has(long job, Participant participant) {
    return Files.exists(fileOf(job, participant));
  }

  /** The jobs that had extra ranks, and a rank that was launched as this process was. */
  Set<Long> earlierJobs() throws IOException {
    Set<Long> jobs = new TreeSet<>();
    for (Path each : launch == null ? List.<Path>of() : list(ID + "-" + ID + "." + launch)) {
      jobs.add(HexFormat.fromHexDigitsToLong(each.getFileName().toString(), 0, 16));
    }
    return jobs;
  }

  /** A job's records. One whose process has ended is out. */
  List<MemberRecord> read(long job) throws IOException {
    List<MemberRecord> records = new ArrayList<>();
    for (Path each : filesOf(job)) {
      try {
        MemberRecord record = read(each);
        // It may have written again just before its end.
        records.add(!record.isOut() && record.hasEnded() ? read(each).out() : record);
      } catch (NoSuchFileException deleted) {
        // Another rank has found that it is needed no more.
      }
    }
    return records;
  }

  void delete(MemberRecord record) throws IOException {
    Files.deleteIfExists(fileOf(record.job(), record.self()));
  }

  void deleteAll(long job) throws IOException {
    for (Path each : filesOf(job)) {
      Files.deleteIfExists(each);
    }
  }

  /**
   * No new job cleans up on a host that only has extra ranks. Without its record such a rank is not
   * known to have ended, so this can hold a start up, but never lets one through.
   */
  void deleteOldExtras() throws IOException {
    MembersFile.deleteOlder(FORGOTTEN, list(ID + "-" + ID + "." + EXTRA));
  }

  /** A job's files, as a shell takes them. */
  String show(long job) {
    return Printable.of(path.resolve(hex(job)) + "-*") + " on " + LocalAddresses.hostName();
  }

  @Override
  public String toString() {
    return Printable.of(path.toString());
  }

  private static MemberRecord read(Path file) throws IOException {
    try {
      return MemberRecord.decode(Files.readAllBytes(file));
    } catch (MessageDecoder.MalformedException e) {
      throw new IOException(
          Printable.of(file.toString()) + " is damaged; delete it if its job has ended", e);
    }
  }

  private Path fileOf(long job, Participant participant) {
    String ending = participant.isExtra() ? EXTRA : launch;
    return path.resolve(hex(job) + "-" + hex(participant.id()) + "." + ending);
  }

  private List<Path> filesOf(long job) throws IOException {
    return list(hex(job) + "-" + ID + ".*");
  }

  private List<Path> list(String glob) throws IOException {
    List<Path> found = new ArrayList<>();
    if (Files.isDirectory(path) && file.isTrusted()) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(path, glob)) {
        files.forEach(found::add);
      }
    }
    return found;
  }

  private static String hex(long id) {
    return HexFormat.of().toHexDigits(id);
  }
}
