package dev.weft.cli.console;

import static java.nio.charset.StandardCharsets.US_ASCII;

/**
 * Ends a command that has too little memory even to report an error. The JVM would exit with 1,
 * which means that a fault was found.
 */
public final class LastResort implements Thread.UncaughtExceptionHandler {
  private final byte[] message =
      "weft: out of memory; raise Java's limits, as with JDK_JAVA_OPTIONS=-Xmx1g\n"
          .getBytes(US_ASCII);

  private LastResort() {}

  /** Guards the calling thread, which must report every error that it can by itself. */
  public static void install() {
    LastResort handler = new LastResort();
    // Linking these calls later would take memory.
    System.err.write(handler.message, 0, 0);
    Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
    Thread.currentThread().setUncaughtExceptionHandler(handler);
  }

  @Override
  public void uncaughtException(Thread thread, Throwable error) {
    try {
      System.err.write(message, 0, message.length);
    } finally {
      Runtime.getRuntime().halt(Errors.TROUBLE);
    }
  }
}
