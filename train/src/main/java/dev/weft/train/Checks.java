package dev.weft.train;

import org.jspecify.annotations.Nullable;

/** Refuses null as the engine does, with an {@link IllegalArgumentException}. */
final class Checks {
  private Checks() {}

  static <T> T notNull(@Nullable T argument, String name) {
    if (argument == null) {
      throw new IllegalArgumentException("the " + name + " must not be null");
    }
    return argument;
  }
}
