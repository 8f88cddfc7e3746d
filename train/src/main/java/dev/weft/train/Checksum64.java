package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** Two CRCs with different polynomials, both of which the CPU computes at the speed of memory. */
final class Checksum64 {
  private final byte[] tile = new byte[16 << 10];

  long of(MemorySegment data) {
    CRC32 high = new CRC32();
    CRC32C low = new CRC32C();
    for (long at = 0; at < data.byteSize(); at += tile.length) {
      int length = (int) Math.min(tile.length, data.byteSize() - at);
      MemorySegment.copy(data, JAVA_BYTE, at, tile, 0, length);
      high.update(tile, 0, length);
      low.update(tile, 0, length);
    }
    return high.getValue() << 32 | low.getValue();
  }
}
