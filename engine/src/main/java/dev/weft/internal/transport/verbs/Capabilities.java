package dev.weft.internal.transport.verbs;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * What one rank has and wants, for the others to see at start-up.
 *
 * @param profile {@code rc} if the rank insists on it, {@code uc} if it needs it, or {@code auto}
 * @param matrixDigest tells device matrices apart; empty without one
 * @param devices the rank's devices on a switched fabric
 */
record Capabilities(
    String profile,
    boolean smallFramesOnly,
    boolean prefersRing,
    String matrixDigest,
    List<String> devices) {
  private static final String SEPARATOR = "\0";

  static Capabilities decode(byte[] bytes) {
    List<String> fields = List.of(new String(bytes, StandardCharsets.UTF_8).split(SEPARATOR, -1));
    return new Capabilities(
        fields.get(0),
        Boolean.parseBoolean(fields.get(1)),
        Boolean.parseBoolean(fields.get(2)),
        fields.get(3),
        fields.subList(4, fields.size()));
  }

  byte[] encode() {
    List<String> fields = new ArrayList<>();
    fields.add(profile);
    fields.add(Boolean.toString(smallFramesOnly));
    fields.add(Boolean.toString(prefersRing));
    fields.add(matrixDigest);
    fields.addAll(devices);
    return String.join(SEPARATOR, fields).getBytes(StandardCharsets.UTF_8);
  }
}
