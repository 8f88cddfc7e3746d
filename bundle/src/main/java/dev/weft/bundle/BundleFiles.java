package dev.weft.bundle;

import java.nio.file.Path;

/** Where scripts/bundle puts things. */
record BundleFiles(Path home) {
  String weft() {
    return home.resolve("bin/weft").toString();
  }

  String compare() {
    return home.resolve("bin/compare").toString();
  }

  Path runtime() {
    return home.resolve("runtime");
  }

  Path tests() {
    return home.resolve("tests");
  }

  /** The tests and JUnit, without Weft. */
  String testClassPath() {
    return tests().resolve("classes") + ":" + tests().resolve("junit") + "/*";
  }

  String weftClassPath() {
    return home.resolve("lib") + "/*";
  }
}
