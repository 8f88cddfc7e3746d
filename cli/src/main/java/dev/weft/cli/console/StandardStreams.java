package dev.weft.cli.console;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.charset.Charset;

/** This process's stdout and stderr, as text. */
public final class StandardStreams {
  private StandardStreams() {}

  /** Unlike {@code System.out}, it throws {@link OutputLostException} when a write fails. */
  public static PrintWriter out() {
    return new PrintWriter(new Strict(), true, charset());
  }

  public static PrintWriter err() {
    return new PrintWriter(System.err, true, charset());
  }

  /** The encoding in which the arguments came, so that a name is printed as it was typed. */
  private static Charset charset() {
    Charset charset = Charset.forName(System.getProperty("native.encoding"), UTF_8);
    return charset.equals(US_ASCII) ? UTF_8 : charset;
  }

  /** A PrintWriter swallows an IOException, and lets an unchecked one through. */
  private static final class Strict extends OutputStream {
    private final OutputStream out = new FileOutputStream(FileDescriptor.out);
    private boolean failed;

    @Override
    public void write(int value) {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      try {
        if (!failed) {
          out.write(bytes, offset, length);
        }
      } catch (IOException e) {
        failed = true; // The command ends, and flushing on the way out need not say so again.
        throw new OutputLostException("cannot write to stdout", e);
      }
    }
  }
}
