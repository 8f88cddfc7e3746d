package dev.weft.internal.net;

import dev.weft.internal.jit.WarmupTask;
import dev.weft.internal.os.HeapReserve;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.concurrent.locks.LockSupport;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Gets the JDK's AES-GCM compiled, on zeros that go nowhere.
 *
 * <p>The JDK uses the processor's AES instructions only from methods that have been called some
 * thousand times, and is a hundred times slower until then. Whole TLS records would need 50 MB to
 * get there, and single blocks need 200 kB.
 */
final class CipherWarmup extends WarmupTask {
  /** Static, because all ranks of a JVM share its compiler. */
  static final CipherWarmup TASK = new CipherWarmup();

  private static final int BLOCK_BYTES = 16;
  private static final int BLOCKS_PER_ROUND = 1000;
  private static final int MOST_ROUNDS = 100;
  private static final int TRIAL_BYTES = 2048;

  /** A trial takes less than this only with the processor's instructions. */
  private static final long FAST_NANOS = 10_000;

  private static final long NAP_NANOS = 2_000_000;

  private CipherWarmup() {}

  @Override
  protected boolean warmUp() {
    try {
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      SecretKeySpec key = new SecretKeySpec(new byte[BLOCK_BYTES], "AES");
      ByteBuffer nonce = ByteBuffer.allocate(12);
      byte[] in = new byte[TRIAL_BYTES];
      byte[] out = new byte[TRIAL_BYTES + BLOCK_BYTES];
      for (int round = 0; round < MOST_ROUNDS; round++) {
        cipher.init(
            Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, nonce.putInt(0, round).array()));
        for (int block = 0; block < BLOCKS_PER_ROUND; block++) {
          cipher.update(in, 0, BLOCK_BYTES, out);
        }
        long start = System.nanoTime();
        cipher.update(in, 0, TRIAL_BYTES, out);
        long nanos = System.nanoTime() - start;
        cipher.doFinal(out, 0);
        if (nanos < FAST_NANOS) {
          break;
        }
        // The compiler may share this thread's core.
        LockSupport.parkNanos(NAP_NANOS);
      }
      return true;
    } catch (GeneralSecurityException e) {
      // TLS meets the same refusal, and reports it.
      return true;
    } catch (RuntimeException | Error e) {
      if (HeapReserve.isOutOfMemory(e)) {
        return false;
      }
      throw e;
    }
  }

  @Override
  protected void postpone() {}
}
