package dev.weft.internal.recorder;

import jdk.jfr.FlightRecorder;

/** Tells whether JFR has ever been started in this JVM, without starting it. */
final class Jfr {
  private static final boolean PRESENT = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

  private Jfr() {}

  static boolean isInUse() {
    return PRESENT && FlightRecorder.isInitialized();
  }
}
