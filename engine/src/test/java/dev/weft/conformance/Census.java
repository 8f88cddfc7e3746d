package dev.weft.conformance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/** What this process holds. Only meaningful in a JVM that runs nothing else. */
record Census(long descriptors, long threads, long mappings) {
  private static final Pattern MAPPING =
      Pattern.compile("(\\w+)-(\\w+) \\S+ (\\w+) \\S+ (\\d+) .*weft.*");
  private static final Pattern OFF_HEAP =
      Pattern.compile("Other \\(reserved=\\d+KB, committed=(\\d+)KB");

  static Census take() throws IOException {
    return new Census(
        entries("/proc/self/fd"), entries("/proc/self/task"), sharedMappings().size());
  }

  boolean isWithin(long slack, Census before) {
    return descriptors <= before.descriptors + slack
        && threads <= before.threads + slack
        && mappings <= before.mappings + slack;
  }

  /**
   * Weft's shared files, each counted once, plus all off-heap allocations. Needs native memory
   * tracking.
   */
  static long offHeapBytes() throws IOException, JMException {
    Map<String, Long> files = new HashMap<>();
    for (Matcher mapping : sharedMappings()) {
      long end = hex(mapping.group(3)) + hex(mapping.group(2)) - hex(mapping.group(1));
      files.merge(mapping.group(4), end, Math::max);
    }
    Object summary =
        ManagementFactory.getPlatformMBeanServer()
            .invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "vmNativeMemory",
                new Object[] {new String[] {"summary", "scale=KB"}},
                new String[] {String[].class.getName()});
    Matcher other = OFF_HEAP.matcher(summary.toString());
    Conformance.require(other.find(), "no off-heap memory in " + summary);
    return 1024 * Long.parseLong(other.group(1))
        + files.values().stream().mapToLong(Long::longValue).sum();
  }

  private static List<Matcher> sharedMappings() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps"), ISO_8859_1).stream()
        .filter(line -> line.contains("/memfd:") || line.contains("/dev/shm/"))
        .map(MAPPING::matcher)
        .filter(Matcher::matches)
        .toList();
  }

  private static long hex(String digits) {
    return Long.parseUnsignedLong(digits, 16);
  }

  private static long entries(String folder) throws IOException {
    try (Stream<Path> all = Files.list(Path.of(folder))) {
      return all.count();
    }
  }
}
