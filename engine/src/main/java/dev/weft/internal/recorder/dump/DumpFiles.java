package dev.weft.internal.recorder.dump;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.JsonWriter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;

/** Names and writes the files of Weft's dumps. */
public final class DumpFiles {
  public static final String PREFIX = "weft_trace_";

  private DumpFiles() {}

  /** Writes one of Weft's dumps in both encodings. The job is in the name, so jobs never clash. */
  public static void write(Dump dump, Path folder) throws IOException {
    String name = PREFIX + Objects.requireNonNull(dump.origin()).job() + "_rank_" + dump.rank();
    AtomicFiles.replace(
        folder.resolve(name), out -> PickleWriter.write(DumpEncoder.forPickle(dump), out));
    AtomicFiles.replace(
        folder.resolve(name + ".json"), out -> JsonWriter.write(DumpEncoder.forJson(dump), out));
  }
}
