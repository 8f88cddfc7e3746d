package dev.weft.cli.doctor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weft.internal.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Reads the kernel's files, such as those in {@code /proc} and {@code /sys}, under a given root,
 * and holds the environment. A file that cannot be read counts as empty.
 */
record Machine(Path root, Settings settings) {
  String read(String file) {
    try {
      return Files.readString(root.resolve(file), ISO_8859_1).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** The rest of the line that starts with a label. */
  String field(String file, String label) {
    return read(file)
        .lines()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip())
        .findFirst()
        .orElse("");
  }

  List<String> list(String folder) {
    try (Stream<Path> entries = Files.list(root.resolve(folder))) {
      return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  /** Whether {@code WEFT_TRANSPORT} leaves a job no other transport than this. */
  boolean insistsOn(String transport) {
    return settings.insistsOn(transport);
  }

  static String size(long bytes) {
    List<String> units = List.of("KiB", "MiB", "GiB", "TiB");
    int power = Math.clamp((63 - Long.numberOfLeadingZeros(bytes)) / 10, 1, units.size());
    double amount = bytes / Math.pow(1024, power);
    return String.format(Locale.ROOT, "%.1f %s", amount, units.get(power - 1)).replace(".0 ", " ");
  }
}
