package dev.weft.internal.recorder.dump;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** One frame of a stack, which is listed innermost first. */
public record StackFrame(String name, String file, long line) {
  private static final Pattern LIBRARY =
      Pattern.compile(
          "(java|jdk|sun|dev\\.weft\\.(internal|cuda|mesh|testing|topology|train|djl|spark))\\..*"
              + "|dev\\.weft\\.[^.]*");

  /** Whether a class is the JDK's or Weft's, and so not the user's. */
  public static boolean isLibraryClass(String className) {
    return LIBRARY.matcher(className).matches();
  }

  /** The frame under PyTorch's keys. */
  public Map<String, Object> toPlain() {
    Map<String, Object> plain = new LinkedHashMap<>();
    plain.put("name", name);
    plain.put("filename", file);
    plain.put("line", line);
    return plain;
  }
}
