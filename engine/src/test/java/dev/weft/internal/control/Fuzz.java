package dev.weft.internal.control;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/** Damages valid messages, which reaches deeper into a parser than noise does. */
public final class Fuzz {
  private static final int[] EXTREMES = {-1, 0, Integer.MAX_VALUE, Integer.MIN_VALUE, 1 << 30};

  private Fuzz() {}

  /** A copy that is cut short, or differs in a bit, a length or everything. */
  public static byte[] damage(byte[] message, Random random) {
    byte[] copy = message.clone();
    switch (random.nextInt(4)) {
      case 0 -> copy = Arrays.copyOf(copy, random.nextInt(copy.length));
      case 1 -> copy[random.nextInt(copy.length)] ^= (byte) (1 << random.nextInt(8));
      case 2 ->
          ByteBuffer.wrap(copy)
              .putInt(random.nextInt(copy.length - 3), EXTREMES[random.nextInt(EXTREMES.length)]);
      default -> random.nextBytes(copy);
    }
    return Arrays.equals(copy, message) ? damage(message, random) : copy;
  }
}
