package dev.weft.internal.os;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;

/** The file descriptors that this process has left. */
public final class Descriptors {
  private static final File ANY_FILE = new File("/dev/null");

  private Descriptors() {}

  /**
   * Throws a {@link ShortageException} now, if so many cannot be opened. A class of the JDK whose
   * initializer lacks one is unusable for as long as the JVM lives.
   */
  public static void require(int count) {
    try {
      hold(ANY_FILE.canRead() ? count : 0);
    } catch (IOException e) {
      throw new ShortageException(e);
    }
  }

  private static void hold(int count) throws IOException {
    if (count > 0) {
      FileInputStream file = new FileInputStream(ANY_FILE);
      try {
        hold(count - 1);
      } finally {
        file.close();
      }
    }
  }
}
