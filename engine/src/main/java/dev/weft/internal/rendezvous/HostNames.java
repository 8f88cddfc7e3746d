package dev.weft.internal.rendezvous;

import java.util.Locale;

/** What can be said of a host's name without looking it up. */
final class HostNames {
  private HostNames() {}

  /**
   * Whether every host reads it as the same address. Many hosts resolve their own name to a
   * loopback address, which says nothing about where the other ranks are.
   */
  static boolean isLiteral(String host) {
    boolean dotted = true;
    for (int i = 0; i < host.length(); i++) {
      dotted &= host.charAt(i) == '.' || Character.isDigit(host.charAt(i));
    }
    return dotted || host.contains(":") || host.toLowerCase(Locale.ROOT).equals("localhost");
  }

  /** Whether a resolver could ever know this name, so that waiting for it makes sense. */
  static boolean isWellFormed(String name) {
    return name.chars().allMatch(c -> Character.isLetterOrDigit(c) || ".-_".indexOf(c) >= 0);
  }
}
