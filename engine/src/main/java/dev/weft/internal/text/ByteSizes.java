package dev.weft.internal.text;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads sizes as people type them: 8, 64K, 1.5MiB or 2gb. K, M, G and T are powers of 1024. */
public final class ByteSizes {
  private static final Pattern SIZE = Pattern.compile("(\\d+(?:\\.\\d+)?) *(?:([kmgt])i?)?b?");

  private ByteSizes() {}

  /** The bytes, rounded down; nothing if the text is no size or gives more than {@code most}. */
  public static OptionalLong parse(String text, long most) {
    Matcher parts = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      return OptionalLong.empty();
    }
    String unit = parts.group(2);
    int power = unit == null ? 0 : 1 + "kmgt".indexOf(unit);
    BigDecimal amount = new BigDecimal(parts.group(1));
    BigDecimal bytes = amount.multiply(BigDecimal.valueOf(1L << (10 * power)));
    boolean splitsAByte = power == 0 && amount.scale() > 0;
    return splitsAByte || bytes.compareTo(BigDecimal.valueOf(most)) > 0
        ? OptionalLong.empty()
        : OptionalLong.of(bytes.longValue());
  }
}
