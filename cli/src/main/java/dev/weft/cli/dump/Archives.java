package dev.weft.cli.dump;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Takes the members that may be dumps out of tar and zip files. They are kept in memory, so no name
 * from an archive reaches the file system. The limits hold for all archives of one search together.
 */
final class Archives {
  private static final long MOST_UNPACKED = 2L << 30;
  private static final int MOST_MEMBERS = 200_000;
  private static final int BLOCK = 512;
  private static final Pattern PAX_PATH = Pattern.compile("(?m)^\\d+ path=(.*)$");

  private long kept;
  private long unpacked;
  private int members;

  List<DumpFile> open(DumpFile archive) throws BadDumpException {
    String ending = archive.name().ending().toLowerCase(Locale.ROOT);
    if (ending.contains(".7z") || ending.contains(".rar")) {
      throw BadDumpException.outOfReach("only tar and zip archives are read; unpack it first");
    }
    List<DumpFile> found = new ArrayList<>();
    try {
      if (ending.contains(".zip")) {
        readZip(archive, found);
      } else {
        readTar(archive, found);
      }
    } catch (IOException e) {
      // The members that are lost were written, so their ranks are not to blame.
      throw BadDumpException.outOfReach(
          BadDumpException.of(e).getMessage() + "; copy it again, or unpack what is left of it");
    }
    return found;
  }

  private void readZip(DumpFile archive, List<DumpFile> found)
      throws IOException, BadDumpException {
    try (ZipFile zip = new ZipFile(archive.path().toFile(), ISO_8859_1)) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        count(0);
        String name = entry.getName().replace('\\', '/');
        if (!entry.isDirectory() && isCandidate(name)) {
          try (InputStream in = zip.getInputStream(entry)) {
            unpacked += take(archive, name, in, entry.getSize(), found);
          }
        }
      }
    }
  }

  private void readTar(DumpFile archive, List<DumpFile> found)
      throws IOException, BadDumpException {
    try (InputStream in = new BufferedInputStream(CompressionFormat.open(archive))) {
      String longName = "";
      for (byte[] header = read(in, BLOCK); header[0] != 0; header = read(in, BLOCK)) {
        String octal = text(header, 124, 12).trim();
        if (!octal.matches("[0-7]+")) {
          throw new IOException("it is not a tar file, or is damaged");
        }
        long size = Long.parseLong(octal, 8);
        long padded = (size + BLOCK - 1) / BLOCK * BLOCK;
        count(padded);
        byte type = header[156];
        long used = 0;
        if ((type == 'L' || type == 'x') && size <= DumpReader.HEAD_BYTES) {
          // GNU and POSIX tar give a long name in a member of its own, before the one it names.
          String content = text(read(in, (int) size), 0, (int) size);
          Matcher pax = PAX_PATH.matcher(content);
          longName = type == 'L' ? content : pax.find() ? pax.group(1) : "";
          used = size;
        } else {
          String name = longName.isEmpty() ? nameIn(header) : longName;
          longName = "";
          if ((type == '0' || type == 0) && isCandidate(name)) {
            used = take(archive, name, in, size, found);
          }
        }
        discard(in, padded - used);
      }
    }
  }

  private static String nameIn(byte[] header) {
    String folder = text(header, 257, 6).equals("ustar") ? text(header, 345, 155) : "";
    return (folder.isEmpty() ? "" : folder + "/") + text(header, 0, 100);
  }

  private static boolean isCandidate(String member) {
    if (member.length() > 1_024) {
      return false;
    }
    DumpName name = DumpName.of(member);
    return !name.stem().startsWith(".") && !name.isArchive() && !name.numbers().isEmpty();
  }

  /** Keeps a member unless it is large and plainly no dump. Returns the bytes that it has read. */
  private long take(DumpFile archive, String name, InputStream in, long size, List<DumpFile> found)
      throws IOException, BadDumpException {
    byte[] head = read(in, Math.clamp(size, 0, DumpReader.HEAD_BYTES));
    if (size > head.length
        && DumpName.of(name).ending().isEmpty()
        && !DumpReader.beginsLikeDump(head)) {
      return head.length;
    }
    if (size < 0 || size > DumpReader.MOST_BYTES - kept) {
      throw tooLarge((DumpReader.MOST_BYTES >> 20) + " MiB of dumps");
    }
    kept += size;
    byte[] content = Arrays.copyOf(head, (int) size);
    if (in.readNBytes(content, head.length, content.length - head.length) < size - head.length) {
      throw new EOFException();
    }
    found.add(archive.member(name.startsWith("./") ? name.substring(2) : name, content));
    return size;
  }

  private void count(long bytes) throws BadDumpException {
    if (++members > MOST_MEMBERS || bytes > MOST_UNPACKED - unpacked) {
      throw tooLarge(MOST_MEMBERS + " members and " + (MOST_UNPACKED >> 30) + " GiB");
    }
    unpacked += bytes;
  }

  private static BadDumpException tooLarge(String limit) {
    return BadDumpException.outOfReach(
        "archives may hold " + limit + " in all; unpack the dumps, and name their folder");
  }

  /** A pipe cannot skip. */
  private static void discard(InputStream in, long count) throws IOException {
    for (long left = count; left > 0; left -= DumpReader.HEAD_BYTES) {
      read(in, (int) Math.min(left, DumpReader.HEAD_BYTES));
    }
  }

  private static byte[] read(InputStream in, int count) throws IOException {
    byte[] bytes = new byte[count];
    if (in.readNBytes(bytes, 0, count) < count) {
      throw new EOFException();
    }
    return bytes;
  }

  private static String text(byte[] bytes, int start, int most) {
    int length = 0;
    while (length < most && bytes[start + length] != 0) {
      length++;
    }
    return new String(bytes, start, length, UTF_8);
  }
}
