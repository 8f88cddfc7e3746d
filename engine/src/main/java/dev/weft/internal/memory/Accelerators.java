package dev.weft.internal.memory;

/** Lets a collective skip all accelerator code, unloaded, in a JVM that has opened no device. */
public final class Accelerators {
  private static volatile boolean inUse;

  private Accelerators() {}

  public static boolean inUse() {
    return inUse;
  }

  /** Called before a device's first memory is handed out. */
  public static void markInUse() {
    inUse = true;
  }
}
