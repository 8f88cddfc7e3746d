package dev.weft.internal.net;

import dev.weft.internal.config.EncryptionSetting;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What a rank secures its connections with. Apart from the token, it is for the event loop. */
public final class Credentials {
  private final JobToken token;
  private final EncryptionSetting encryption;
  private @Nullable TlsIdentity identity;

  public Credentials(JobToken token, EncryptionSetting encryption) {
    this.token = token;
    this.encryption = encryption;
  }

  public JobToken token() {
    return token;
  }

  public EncryptionSetting encryption() {
    return encryption;
  }

  AuthHandshake handshakeOn(FramedSocket connection) {
    return new AuthHandshake(
        token, EncryptionWish.of(encryption, connection.remote().getAddress()));
  }

  /** Made on first need, because loading the JDK's TLS takes longer than starting a job. */
  TlsIdentity identity() throws IOException {
    if (identity == null) {
      identity = TlsIdentity.generate();
    }
    return identity;
  }
}
