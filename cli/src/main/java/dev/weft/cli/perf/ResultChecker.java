package dev.weft.cli.perf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Fills a call's input from {@link ExpectedValues}, and counts the wrong elements in its output.
 */
final class ResultChecker {
  private final BufferKind.Pool pool;
  private final ExpectedValues values;
  private final int width;
  private final MemorySegment scratch;

  ResultChecker(BufferKind.Pool pool, ExpectedValues values, int elementBytes) {
    this.pool = pool;
    this.values = values;
    width = elementBytes;
    scratch = MemorySegment.ofArray(new byte[ExpectedValues.PERIOD * width]);
  }

  void fillInput(MemorySegment in, int rank) {
    write(in, new BufferPlan.Span(0, in.byteSize() / width, rank, 0), values.tile(rank));
  }

  /** Makes every byte of the result wrong, so that a call must write all of it to pass. */
  void corrupt(MemorySegment out, List<BufferPlan.Span> spans) {
    for (BufferPlan.Span span : spans) {
      byte[] wrong = values.tile(span.source()).toArray(JAVA_BYTE);
      for (int i = 0; i < wrong.length; i++) {
        wrong[i] = (byte) ~wrong[i];
      }
      write(out, span, MemorySegment.ofArray(wrong));
    }
  }

  long countWrong(MemorySegment out, List<BufferPlan.Span> spans) {
    long wrong = 0;
    for (BufferPlan.Span span : spans) {
      for (long done = 0; done < span.length(); ) {
        MemorySegment right = piece(values.tile(span.source()), span, done);
        MemorySegment found = scratch.asSlice(0, right.byteSize());
        pool.copy(out.asSlice((span.at() + done) * width, right.byteSize()), found);
        wrong += differing(found, right);
        done += right.byteSize() / width;
      }
    }
    return wrong;
  }

  private long differing(MemorySegment found, MemorySegment right) {
    long count = 0;
    long end = right.byteSize();
    for (long at = 0; at < end; count++) {
      long same = MemorySegment.mismatch(found, at, end, right, at, end);
      if (same < 0) {
        break;
      }
      at += (same / width + 1) * width;
    }
    return count;
  }

  private void write(MemorySegment buffer, BufferPlan.Span span, MemorySegment tile) {
    for (long done = 0; done < span.length(); ) {
      MemorySegment piece = piece(tile, span, done);
      pool.copy(piece, buffer.asSlice((span.at() + done) * width, piece.byteSize()));
      done += piece.byteSize() / width;
    }
  }

  /** The part of the tile that comes next in a span. */
  private MemorySegment piece(MemorySegment tile, BufferPlan.Span span, long done) {
    long start = (span.sourceAt() + done) % ExpectedValues.PERIOD;
    long length = Math.min(ExpectedValues.PERIOD - start, span.length() - done);
    return tile.asSlice(start * width, length * width);
  }
}
