package dev.weft.jmh;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Times an all-reduce of two ranks beside the JDK's bare AES-GCM, in turns. In such a call, each
 * rank encrypts and decrypts the buffer's length once, so the cipher is given that work, in records
 * of TLS's size that stay in the cache. Run it under {@code weft run -np 2}.
 */
public final class EncryptionCost {
  private static final int RECORD_BYTES = 16 << 10;
  private static final int ROUNDS = 15;
  private static final int WARM_UP_ROUNDS = 40;

  private final SecretKeySpec key = new SecretKeySpec(new byte[16], "AES");
  private final Cipher encrypting = Cipher.getInstance("AES/GCM/NoPadding");
  private final Cipher decrypting = Cipher.getInstance("AES/GCM/NoPadding");
  private final byte[] plain = new byte[RECORD_BYTES];
  private final byte[] sealed = new byte[RECORD_BYTES + 16];
  private final ByteBuffer nonce = ByteBuffer.allocate(12);
  private long records;

  private EncryptionCost() throws GeneralSecurityException {}

  /** Prints a row for each size. */
  public static void main(String[] args) throws GeneralSecurityException {
    EncryptionCost cipher = new EncryptionCost();
    try (Group world = Weft.init();
        Arena arena = world.newArena()) {
      MemorySegment data = arena.allocate(256 << 20, 64);
      long first = System.nanoTime();
      for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        world.allReduce(data.asSlice(0, 16 << 20), DType.F32, ReduceOp.SUM);
        if (round == 0 && world.rank() == 0) {
          System.out.printf("first call of 16 MiB: %.0f ms%n", (System.nanoTime() - first) / 1e6);
        }
        cipher.pass(16 << 20);
        world.barrier();
        slowest(world, first);
      }
      for (int mebibytes : new int[] {256, 64, 16, 1}) {
        cipher.compare(world, data.asSlice(0, (long) mebibytes << 20));
      }
    }
  }

  private void compare(Group world, MemorySegment data) throws GeneralSecurityException {
    double[] calls = new double[ROUNDS];
    double[] bare = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      world.barrier();
      long start = System.nanoTime();
      world.allReduce(data, DType.F32, ReduceOp.SUM);
      calls[round] = slowest(world, start);
      start = System.nanoTime();
      pass(data.byteSize());
      bare[round] = slowest(world, start);
    }
    if (world.rank() == 0) {
      System.out.printf(
          "%4d MiB: all-reduce %8.2f ms, AES-GCM %8.2f ms, ratio %.2f, memory held %.1f MiB%n",
          data.byteSize() >> 20, median(calls), median(bare), median(bare) / median(calls), held());
    }
  }

  private void pass(long bytes) throws GeneralSecurityException {
    for (long done = 0; done < bytes; done += RECORD_BYTES) {
      GCMParameterSpec parameters = new GCMParameterSpec(128, nonce.putLong(0, records++).array());
      encrypting.init(Cipher.ENCRYPT_MODE, key, parameters);
      encrypting.doFinal(plain, 0, plain.length, sealed);
      decrypting.init(Cipher.DECRYPT_MODE, key, parameters);
      decrypting.doFinal(sealed, 0, sealed.length, plain);
    }
  }

  private static double slowest(Group world, long start) {
    return world.allReduce(System.nanoTime() - start, ReduceOp.MAX) / 1e6;
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  /** The live heap and the direct buffers, in MiB. */
  private static double held() {
    System.gc();
    long bytes = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
      bytes += pool.getName().equals("direct") ? pool.getMemoryUsed() : 0;
    }
    return bytes / (double) (1 << 20);
  }
}
