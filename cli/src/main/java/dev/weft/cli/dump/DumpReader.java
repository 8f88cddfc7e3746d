package dev.weft.cli.dump;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.PickleOpcode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ConcurrentMap;

/** Reads files as dumps, one after another, through one buffer. Each thread needs its own. */
final class DumpReader {
  static final int MOST_BYTES = 512 << 20;

  /** So much of a file is read before deciding whether it is a dump at all. */
  static final int HEAD_BYTES = 1 << 16;

  /** Up to here the buffer grows as the file is read. A longer file is measured first. */
  private static final int MOST_UNMEASURED = 16 << 20;

  private static final List<String> FIRST_KEYS =
      List.of("entries", "pg_config", "pg_status", "nccl_comm_state");

  private final ConcurrentMap<Object, Object> shared;
  private final ValueTable table = new ValueTable();
  private final PickleReader pickles = new PickleReader(table);
  private byte[] buffer = new byte[HEAD_BYTES];

  DumpReader(ConcurrentMap<Object, Object> shared) {
    this.shared = shared;
  }

  /** PyTorch's dumps do not hold their rank, and get rank 0 here. */
  Dump read(DumpFile file) throws BadDumpException {
    try {
      int length = load(file);
      return DumpDecoder.decode(
          table.object(parse(length)), new TypedFields(table, length, shared));
    } catch (IOException e) {
      throw BadDumpException.of(e);
    }
  }

  /** Whether the first bytes of a file hold one of the keys that a dump begins with. */
  static boolean beginsLikeDump(byte[] head) {
    String text = new String(head, 0, Math.min(head.length, HEAD_BYTES), ISO_8859_1);
    // Without its zeros, UTF-16 reads as ASCII.
    return hasFirstKey(text) || hasFirstKey(text.replace("\0", ""));
  }

  private static boolean hasFirstKey(String text) {
    for (String key : FIRST_KEYS) {
      if (text.contains(key)) {
        return true;
      }
    }
    return false;
  }

  private int load(DumpFile file) throws BadDumpException, IOException {
    long total;
    try (InputStream in = CompressionFormat.open(file)) {
      int length = in.readNBytes(buffer, 0, HEAD_BYTES);
      if (length == HEAD_BYTES && !beginsLikeDump(buffer)) {
        throw new BadDumpException("it does not begin like a dump");
      }
      length += in.readNBytes(buffer, length, buffer.length - length);
      while (length == buffer.length && length < MOST_UNMEASURED) {
        buffer = Arrays.copyOf(buffer, 2 * length);
        length += in.readNBytes(buffer, length, length);
      }
      if (length < buffer.length) {
        return length;
      }
      total = length + measure(in, MOST_BYTES - length);
    }
    buffer = new byte[(int) total + 1];
    try (InputStream in = CompressionFormat.open(file)) {
      return in.readNBytes(buffer, 0, buffer.length);
    }
  }

  /** Counts what is left without keeping it, so a small file cannot unpack into all the heap. */
  private long measure(InputStream in, long most) throws BadDumpException, IOException {
    long total = 0;
    for (int count = 0; count >= 0; count = in.read(buffer, 0, HEAD_BYTES)) {
      total += count;
      if (total > most) {
        throw BadDumpException.outOfReach(
            "it holds more than the limit of %s MiB; record fewer calls, or move it away"
                .formatted(MOST_BYTES >> 20));
      }
    }
    return total;
  }

  private int parse(int length) throws BadDumpException, IOException {
    table.clear();
    if (length == 0) {
      throw new BadDumpException("it is empty");
    }
    int first = buffer[0] & 0xff;
    if (first == PickleOpcode.PROTO) {
      return pickles.read(buffer, length);
    }
    // White space, a brace, a comment, or the start of a byte order mark or of wide text.
    if (" \t\r\n{/\u00ef\u00fe\u00ff\0".indexOf(first) < 0) {
      throw new BadDumpException("it is neither a pickle of protocol 2 to 5 nor a JSON object");
    }
    int plain = PlainJsonReader.read(buffer, length, table);
    if (plain != ValueTable.NULL) {
      return plain;
    }
    table.clear();
    return JsonReader.read(new ByteArrayInputStream(buffer, 0, length), table);
  }
}
