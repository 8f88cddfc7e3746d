package dev.weft.internal.recorder.dump;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.JsonWriter;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names and writes the files of Weft's dumps. */
public final class DumpFiles {
  public static final String PREFIX = "weft_trace_";

  private DumpFiles() {}

  /** Deletes every rank's dumps of so many jobs, whose ids follow each other from the first. */
  public static void delete(Path folder, long firstJob, long jobs) throws IOException {
    Pattern name = Pattern.compile(PREFIX + "(\\p{XDigit}{16})_rank_\\d+(\\.json)?");
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, PREFIX + "*")) {
      for (Path file : files) {
        Matcher parts = name.matcher(String.valueOf(file.getFileName()));
        if (parts.matches()
            && Long.compareUnsigned(HexFormat.fromHexDigitsToLong(parts.group(1)) - firstJob, jobs)
                < 0) {
          Files.deleteIfExists(file);
        }
      }
    }
  }

  /** Writes one of Weft's dumps in both encodings. The job is in the name, so jobs never clash. */
  public static void write(Dump dump, Path folder) throws IOException {
    List<String> names = names(Objects.requireNonNull(dump.origin()).job(), dump.rank());
    List<AtomicFiles.Content> contents = contents(dump);
    for (int i = 0; i < names.size(); i++) {
      AtomicFiles.replace(folder.resolve(names.get(i)), contents.get(i));
    }
  }

  /** The names of a rank's pickle and of its JSON. */
  public static List<String> names(String job, int rank) {
    String name = PREFIX + job + "_rank_" + rank;
    return List.of(name, name + ".json");
  }

  /** What the files hold, in the order of their {@link #names}. */
  public static List<AtomicFiles.Content> contents(Dump dump) {
    return List.of(
        out -> PickleWriter.write(DumpEncoder.forPickle(dump), out),
        out -> JsonWriter.write(DumpEncoder.forJson(dump), out));
  }
}
