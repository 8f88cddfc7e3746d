package dev.weft.internal.net;

import dev.weft.internal.config.EncryptionSetting;
import java.net.Inet6Address;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** What one end of a connection wants, given its setting and the other end's address. */
public enum EncryptionWish {
  ALWAYS("1"),
  NEVER("0"),
  PUBLIC_PEER("auto (with a peer whose address is not private)"),
  PRIVATE_PEER("auto");

  private final String setting;

  EncryptionWish(String setting) {
    this.setting = setting;
  }

  public static EncryptionWish of(EncryptionSetting setting, InetAddress peer) {
    if (setting == EncryptionSetting.AUTO) {
      return isPrivate(peer) ? PRIVATE_PEER : PUBLIC_PEER;
    }
    return setting == EncryptionSetting.ALWAYS ? ALWAYS : NEVER;
  }

  private static boolean isPrivate(InetAddress address) {
    boolean uniqueLocal =
        address instanceof Inet6Address && (address.getAddress()[0] & 0xfe) == 0xfc;
    return address.isLoopbackAddress()
        || address.isSiteLocalAddress()
        || address.isLinkLocalAddress()
        || uniqueLocal;
  }

  public boolean isForTls() {
    return this == ALWAYS || this == PUBLIC_PEER;
  }

  /** Behind NAT, only one end may see that the other's address is public. */
  boolean encryptsWith(EncryptionWish other) {
    return isForTls() || other.isForTls();
  }

  /**
   * Why the two ends cannot talk, or null if they can. One that insists does not accept "auto",
   * because that rank's connections to other ranks could then be in plain text.
   */
  public @Nullable String conflictWith(EncryptionWish other) {
    boolean conflict =
        (this == ALWAYS) != (other == ALWAYS)
            || ((this == NEVER || other == NEVER) && encryptsWith(other));
    return conflict
        ? (EncryptionSetting.VARIABLE + " is " + setting + " here but " + other.setting)
            + " there; set it to the same value on every rank"
        : null;
  }
}
