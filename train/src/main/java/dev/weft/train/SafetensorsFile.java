package dev.weft.train;

import static dev.weft.train.CheckpointJson.object;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.weft.DType;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * One rank's file in a checkpoint. The index repeats what its header says, so only other tools read
 * that.
 *
 * @param pieces in the order of their data, which ends the file
 */
record SafetensorsFile(String name, long bytes, String crc32, List<TensorPiece> pieces) {
  static final Pattern NAMES = Pattern.compile("rank-\\d+-of-\\d+\\.safetensors");

  /** The reference implementation refuses a longer header. */
  private static final int MOST_HEADER_BYTES = 100_000_000;

  private static final int TILE_BYTES = 1 << 18;

  static String nameFor(int rank, int ranks) {
    return String.format(Locale.ROOT, "rank-%05d-of-%05d.safetensors", rank, ranks);
  }

  static String nameOf(DType type) {
    return type == DType.COMPLEX64 ? "C64" : type.name();
  }

  static @Nullable DType typeNamed(String name) {
    return Arrays.stream(DType.values()).filter(t -> nameOf(t).equals(name)).findAny().orElse(null);
  }

  /** Writes a new file through to the disk. The {@code data} is the pieces', end to end. */
  static SafetensorsFile write(Path file, List<TensorPiece> pieces, MemorySegment data)
      throws IOException {
    CRC32 crc = new CRC32();
    try (FileChannel out = FileChannel.open(file, CREATE_NEW, WRITE);
        Arena arena = Arena.ofConfined()) {
      MemorySegment tile = arena.allocate(TILE_BYTES);
      for (MemorySegment part : List.of(MemorySegment.ofArray(header(pieces)), data)) {
        for (long at = 0; at < part.byteSize(); at += TILE_BYTES) {
          MemorySegment next = part.asSlice(at, Math.min(TILE_BYTES, part.byteSize() - at));
          ByteBuffer buffer = tile.asSlice(0, next.byteSize()).copyFrom(next).asByteBuffer();
          crc.update(buffer);
          for (buffer.flip(); buffer.hasRemaining(); ) {
            out.write(buffer);
          }
        }
      }
      out.force(true);
      return new SafetensorsFile(
          file.getFileName().toString(), out.size(), CheckpointIndex.hex(crc), pieces);
    }
  }

  /** Where the first piece starts in the file. */
  long dataStart() {
    return bytes - pieces.stream().mapToLong(TensorPiece::bytes).sum();
  }

  /** Reads the whole file, and throws {@link DamagedFileException} unless it is as written. */
  void verify(Path folder) throws IOException {
    CRC32 crc = new CRC32();
    try (FileChannel in = FileChannel.open(folder.resolve(name))) {
      if (in.size() != bytes) {
        throw new DamagedFileException(name, "has " + in.size() + " bytes instead of " + bytes);
      }
      readTiles(in, 0, bytes, (tile, _) -> crc.update(tile.asByteBuffer()));
    } catch (NoSuchFileException e) {
      throw new DamagedFileException(name, "is missing");
    }
    if (!CheckpointIndex.hex(crc).equals(crc32)) {
      throw new DamagedFileException(name, "does not match its checksum");
    }
  }

  /** Fills memory of any kind from a position in a file. */
  static void read(FileChannel in, long position, MemorySegment to) throws IOException {
    readTiles(in, position, to.byteSize(), (tile, at) -> to.asSlice(at).copyFrom(tile));
  }

  private static void readTiles(
      FileChannel in, long position, long length, ObjLongConsumer<MemorySegment> sink)
      throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment tile = arena.allocate(Math.min(TILE_BYTES, length));
      for (long at = 0; at < length; ) {
        MemorySegment room = tile.asSlice(0, Math.min(TILE_BYTES, length - at));
        int count = in.read(room.asByteBuffer(), position + at);
        if (count < 0) {
          throw new EOFException("a file became shorter while it was read");
        }
        sink.accept(room.asSlice(0, count), at);
        at += count;
      }
    }
  }

  /** The length of the header, and the header, which spaces pad so that the data is aligned. */
  private static byte[] header(List<TensorPiece> pieces) throws IOException {
    Map<String, Object> entries = object();
    long at = 0;
    for (TensorPiece piece : pieces) {
      TensorSpec tensor = piece.tensor();
      boolean whole = piece.isWhole();
      entries.put(
          whole ? tensor.name() : tensor.name() + "[" + piece.start() + ":" + piece.end() + "]",
          object(
              "dtype", nameOf(tensor.type()),
              "shape", whole ? tensor.shape() : List.of(piece.end() - piece.start()),
              "data_offsets", List.of(at, at + piece.bytes())));
      at += piece.bytes();
    }
    byte[] json = CheckpointJson.write(entries, false);
    if (json.length > MOST_HEADER_BYTES) {
      throw new IOException("its tensors are too many for a safetensors header; combine some");
    }
    int length = Math.ceilDiv(json.length, Long.BYTES) * Long.BYTES;
    byte[] header = new byte[Long.BYTES + length];
    Arrays.fill(header, (byte) ' ');
    ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).putLong(length).put(json);
    return header;
  }
}
