package dev.weft.internal.config;

/**
 * The settings of the TCP transport.
 *
 * @param stripes how many connections each link spreads its bytes over, or {@link #AUTO}
 */
public record TcpSettings(int stripes) {
  /** The name of the variable, for messages. */
  public static final String STRIPES = "WEFT_TCP_STRIPES";

  public static final int MOST_STRIPES = 16;

  /** Each link has as many stripes as its path needs. */
  public static final int AUTO = 0;

  static TcpSettings read(Variables variables) {
    return new TcpSettings(variables.integer(STRIPES, AUTO, 1, MOST_STRIPES));
  }
}
