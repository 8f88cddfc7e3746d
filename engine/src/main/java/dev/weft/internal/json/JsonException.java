package dev.weft.internal.json;

import dev.weft.internal.text.Printable;

/** A JSON document cannot be read. The message names the source and, where known, the place. */
public final class JsonException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  JsonException(String message) {
    super(Printable.of(message));
  }
}
