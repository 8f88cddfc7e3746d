package dev.weft.internal.os;

import static dev.weft.internal.os.KernelFiles.field;
import static dev.weft.internal.os.KernelFiles.number;
import static dev.weft.internal.os.KernelFiles.text;

import java.io.File;
import java.io.IOException;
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
    return Math.min(host, new ControlGroups("").memoryRoom()) + swap;
  }

  /** A hexadecimal mask of the cores that this process may run on. */
  public static String allowedCores() {
    return field(text("/proc/self/status"), "Cpus_allowed:").replace(",", "");
  }

  private static long kibibytes(String value, long fallback) {
    long amount = number(value.replace("kB", ""), -1);
    return amount < 0 ? fallback : amount * 1024;
  }

  private static String link(String path) {
    try {
      return Files.readSymbolicLink(Path.of(path)).toString();
    } catch (IOException | UnsupportedOperationException e) {
      return "";
    }
  }
}
