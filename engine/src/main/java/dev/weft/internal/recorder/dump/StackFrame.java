package dev.weft.internal.recorder.dump;

import java.util.LinkedHashMap;
import java.util.Map;

/** One frame of a stack, which is listed innermost first. */
public record StackFrame(String name, String file, long line) {
  /** The frame under PyTorch's keys. */
  public Map<String, Object> toPlain() {
    Map<String, Object> plain = new LinkedHashMap<>();
    plain.put("name", name);
    plain.put("filename", file);
    plain.put("line", line);
    return plain;
  }
}
