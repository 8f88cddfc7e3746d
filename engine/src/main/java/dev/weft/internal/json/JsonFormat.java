package dev.weft.internal.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.CharacterEscapes;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * The one configuration under which Weft reads and writes JSON. Input may be UTF-8, UTF-16 or
 * UTF-32, with or without a byte order mark, and may have comments and trailing commas, since
 * people edit some of the files by hand. Output is standard JSON in ASCII.
 */
public final class JsonFormat {
  private static final int MOST_LEVELS = 64;

  static final JsonFactory FACTORY =
      new JsonFactoryBuilder()
          .streamReadConstraints(
              StreamReadConstraints.builder().maxNestingDepth(MOST_LEVELS).build())
          .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
          .characterEscapes(new WithDelete())
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  /** DEL is the one control character that JSON allows as it is. */
  private static final class WithDelete extends CharacterEscapes {
    private static final long serialVersionUID = 1;

    private final int[] escapes = standardAsciiEscapesForJSON();

    WithDelete() {
      escapes[0x7f] = ESCAPE_STANDARD;
    }

    @Override
    public int[] getEscapeCodesForAscii() {
      return escapes;
    }

    @Override
    public @Nullable SerializableString getEscapeSequence(int character) {
      return null;
    }
  }

  private JsonFormat() {}

  /** A parser for a document that is too large for {@link Json}, which builds a tree of maps. */
  public static JsonParser parser(InputStream in) throws IOException {
    return FACTORY.createParser(in);
  }

  /** Says where a parser failed, and why. */
  public static String explain(JsonProcessingException failure, JsonParser parser) {
    JsonLocation where = failure.getLocation();
    return place(where == null ? parser.currentLocation() : where) + ": " + problem(failure);
  }

  static String place(JsonLocation where) {
    return "line " + where.getLineNr() + ", column " + where.getColumnNr();
  }

  private static String problem(JsonProcessingException failure) {
    if (failure instanceof StreamConstraintsException) {
      return "a value is too long, or is nested more than " + MOST_LEVELS + " levels deep";
    }
    String message = failure.getOriginalMessage();
    if (message.startsWith("Unexpected end-of-input")) {
      return "the text ends too early";
    }
    // Jackson puts its own classes and options in backticks. They would mean nothing to a user.
    return message.contains("`") ? "what stands here is not valid JSON" : message;
  }
}
