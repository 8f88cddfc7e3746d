package dev.weft.internal.recorder.dump;

import dev.weft.internal.io.AtomicFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/**
 * A request for dumps from outside the job. It is made by writing a file into the trace folder, and
 * an empty file counts too.
 *
 * @param token what the dumps repeat, so that they can be told from older ones
 * @param activeOnly whether to leave out completed calls
 */
public record DumpRequest(String token, boolean activeOnly) {
  public static final String FILE_NAME = "weft_dump_request";
  private static final String ACTIVE_ONLY = " active-only";
  private static final int MOST_BYTES = 128;

  /** Asks every rank that watches {@code folder} for a dump. */
  public static DumpRequest post(Path folder, boolean activeOnly) throws IOException {
    DumpRequest request = new DumpRequest(UUID.randomUUID().toString(), activeOnly);
    byte[] text =
        (request.token + (activeOnly ? ACTIVE_ONLY : "")).getBytes(StandardCharsets.UTF_8);
    AtomicFiles.replace(folder.resolve(FILE_NAME), out -> out.write(text));
    return request;
  }

  /** Removes the request's file, unless a newer request has replaced it. */
  public void withdraw(Path folder) throws IOException {
    Path file = folder.resolve(FILE_NAME);
    if (Files.isRegularFile(file) && equals(read(file))) {
      Files.deleteIfExists(file);
    }
  }

  public static DumpRequest read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      String text = " " + new String(in.readNBytes(MOST_BYTES), StandardCharsets.UTF_8).strip();
      return new DumpRequest(text.replace(ACTIVE_ONLY, "").strip(), text.endsWith(ACTIVE_ONLY));
    }
  }
}
