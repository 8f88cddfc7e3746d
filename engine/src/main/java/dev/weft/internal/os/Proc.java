package dev.weft.internal.os;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** What {@code /proc} and {@code /sys} say about this process. What cannot be read is empty. */
public final class Proc {
  /** The start time of a process that could not be looked at. */
  public static final long UNKNOWN = -1;

  private static final long ENDED = -2;
  private static final int PF_EXITING = 4;

  private Proc() {}

  /** This process's number as {@code /proc} knows it, or 0. */
  public static long pid() {
    return number(link("/proc/self"), 0);
  }

  /** Names this boot of this kernel. */
  public static String bootId() {
    return text("/proc/sys/kernel/random/boot_id").strip();
  }

  /** Names the calling thread's namespace of a kind, such as "net", within this kernel. */
  public static String namespace(String kind) {
    return link("/proc/thread-self/ns/" + kind);
  }

  /** When a process started. Negative if that is {@link #UNKNOWN}, or if the process is ending. */
  public static long startTime(long pid) {
    String[] fields = stat(pid);
    if (fields.length < 20) {
      boolean absent = new File("/proc/self").exists() && !new File("/proc/" + pid).exists();
      return absent ? ENDED : UNKNOWN;
    }
    return (number(fields[6], 0) & PF_EXITING) != 0 ? ENDED : number(fields[19], UNKNOWN);
  }

  /** For a process that is ending: whether any thread is left, and may still hold its files. */
  public static boolean isBeingTornDown(long pid) {
    String[] fields = stat(pid);
    return fields.length >= 20 && !(fields[0].equals("Z") && fields[17].equals("1"));
  }

  /** The fields after the command's name, which may hold spaces. They begin with the third. */
  private static String[] stat(long pid) {
    String stat = text("/proc/" + pid + "/stat");
    return stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
  }

  /** Equal for processes that may be able to open each other's descriptors. */
  public static String accessDomain() {
    String status = text("/proc/self/status");
    return String.join(
        "|",
        bootId(),
        link("/proc/self/ns/pid"),
        link("/proc/self/ns/user"),
        field(status, "Uid:"),
        field(status, "Gid:"),
        field(status, "CapPrm:"));
  }

  /** An upper bound on the memory that this process can get without being killed for it. */
  public static long availableMemory() {
    String info = text("/proc/meminfo");
    long swap = kibibytes(field(info, "SwapFree:"), 0);
    long host = kibibytes(field(info, "MemAvailable:"), Long.MAX_VALUE / 2);
    return Math.min(host, roomInControlGroups(Path.of("/sys/fs/cgroup"), controlGroup())) + swap;
  }

  /** The least room under any limit from a group up to the root. Cached files count as room. */
  static long roomInControlGroups(Path root, String group) {
    long room = number(text(root + "/memory/memory.limit_in_bytes"), Long.MAX_VALUE);
    for (Path at = Path.of(root + group); at != null && at.startsWith(root); at = at.getParent()) {
      long limit = number(text(at + "/memory.max"), -1);
      if (limit >= 0) {
        String use = text(at + "/memory.stat");
        long held = number(field(use, "anon "), 0) + number(field(use, "shmem "), 0);
        room = Math.min(room, Math.max(0, limit - held));
      }
    }
    return room;
  }

  private static String controlGroup() {
    return field(text("/proc/self/cgroup"), "0::");
  }

  private static long kibibytes(String value, long fallback) {
    long amount = number(value.replace("kB", ""), -1);
    return amount < 0 ? fallback : amount * 1024;
  }

  private static long number(String text, long fallback) {
    try {
      return Long.parseLong(text.strip());
    } catch (NumberFormatException e) {
      return fallback;
    }
  }

  /** The rest of the line that starts with {@code label}. */
  private static String field(String text, String label) {
    String lines = "\n" + text + "\n";
    int start = lines.indexOf("\n" + label);
    return start < 0
        ? ""
        : lines.substring(start + 1 + label.length(), lines.indexOf('\n', start + 1)).strip();
  }

  private static String text(String path) {
    // Unlike a channel, a stream still reads in an interrupted thread.
    try (InputStream in = new FileInputStream(path)) {
      return new String(in.readNBytes(1 << 16), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      return "";
    }
  }

  private static String link(String path) {
    try {
      return Files.readSymbolicLink(Path.of(path)).toString();
    } catch (IOException | UnsupportedOperationException e) {
      return "";
    }
  }
}
