package dev.weft.internal.status;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpFiles;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** A dump's two files as they travel to an observer, compressed. */
final class PackedDump {
  private PackedDump() {}

  static byte[] pack(Dump dump) throws IOException {
    MessageEncoder packed = new MessageEncoder();
    for (AtomicFiles.Content content : DumpFiles.contents(dump)) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (OutputStream out = new BufferedOutputStream(new GZIPOutputStream(bytes))) {
        content.writeTo(out);
      }
      packed.putBytes(bytes.toByteArray());
    }
    return packed.toBytes();
  }

  /** Writes the files under the names that the rank itself would give them. */
  static void unpack(MessageDecoder packed, Path folder, String job, int rank) throws IOException {
    for (String name : DumpFiles.names(job, rank)) {
      try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(packed.getBytes()))) {
        AtomicFiles.replace(folder.resolve(name), in::transferTo);
      }
    }
  }
}
