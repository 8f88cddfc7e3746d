package dev.weft.cli.dump;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.PushbackInputStream;
import java.lang.ProcessBuilder.Redirect;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.zip.GZIPInputStream;

/**
 * The ways in which a file may be compressed, told by its first bytes. The JDK knows only gzip, so
 * each of the others is left to the program of its name.
 */
enum CompressionFormat {
  GZIP("1f8b"),
  BZIP2("425a68"),
  XZ("fd377a58"),
  ZSTD("28b52ffd"),
  LZ4("04224d18");

  private static final int MAGIC_BYTES = 4;
  private static final int BUFFER_BYTES = 1 << 16;

  private final String magic;

  CompressionFormat(String magic) {
    this.magic = magic;
  }

  /** The content of a file, whether it is compressed or not. */
  static InputStream open(DumpFile file) throws IOException, BadDumpException {
    PushbackInputStream in = new PushbackInputStream(file.open(), MAGIC_BYTES);
    try {
      byte[] start = new byte[MAGIC_BYTES];
      int count = in.readNBytes(start, 0, start.length);
      in.unread(start, 0, count);
      String hex = HexFormat.of().formatHex(Arrays.copyOf(start, count));
      for (CompressionFormat kind : values()) {
        if (hex.startsWith(kind.magic)) {
          return kind == GZIP ? new GZIPInputStream(in, BUFFER_BYTES) : kind.run(in);
        }
      }
      return in;
    } catch (IOException | BadDumpException e) {
      in.close();
      throw e;
    }
  }

  private InputStream run(InputStream compressed) throws BadDumpException {
    String program = name().toLowerCase(Locale.ROOT);
    Process process;
    try {
      process = new ProcessBuilder(program, "-dc").redirectError(Redirect.DISCARD).start();
    } catch (IOException e) {
      throw BadDumpException.outOfReach(
          "it is compressed with " + program + ", which is not installed; install that program");
    }
    Thread.ofPlatform().daemon().start(() -> feed(compressed, process));
    return new Output(program, process);
  }

  private static void feed(InputStream compressed, Process process) {
    try (compressed;
        OutputStream input = process.getOutputStream()) {
      compressed.transferTo(input);
    } catch (IOException e) {
      // The reader has had enough, or learns from the program's status that input is missing.
    }
  }

  /** What a program prints, with a failure at the end if the program failed. */
  private static final class Output extends FilterInputStream {
    private final String program;
    private final Process process;

    Output(String program, Process process) {
      super(process.getInputStream());
      this.program = program;
      this.process = process;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int count = in.read(bytes, offset, length);
      try {
        if (count < 0 && process.waitFor() != 0) {
          throw new IOException(program + " finds it truncated or damaged");
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("interrupted");
      }
      return count;
    }

    @Override
    public void close() {
      process.destroyForcibly();
    }
  }
}
