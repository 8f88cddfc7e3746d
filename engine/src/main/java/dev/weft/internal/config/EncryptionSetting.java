package dev.weft.internal.config;

/** When a rank's TCP connections are encrypted. */
public enum EncryptionSetting {
  /** If either end's address is neither loopback nor private. */
  AUTO,
  ALWAYS,
  NEVER;

  /** The name of the variable, for messages. */
  public static final String VARIABLE = "WEFT_ENCRYPT";

  static EncryptionSetting read(Variables variables) {
    String text = variables.text(VARIABLE);
    if (text == null || text.equalsIgnoreCase("auto")) {
      return AUTO;
    }
    try {
      return variables.flag(VARIABLE, false) ? ALWAYS : NEVER;
    } catch (IllegalArgumentException neither) {
      throw variables.invalid(VARIABLE, "auto, 1 or 0");
    }
  }
}
