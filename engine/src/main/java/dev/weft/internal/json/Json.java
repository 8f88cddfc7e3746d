package dev.weft.internal.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes JSON as plain values: {@code Map<String, Object>} in the document's order,
 * {@code List}, {@code String}, {@code Long} ({@code BigInteger} beyond it), {@code Double}, {@code
 * Boolean} and null. An object in which a key appears twice is refused. {@link JsonFormat} says
 * what text is accepted.
 */
public final class Json {
  private static final int MOST_BYTES = 64 << 20;

  private Json() {}

  /** Reads a file, or throws a {@link JsonException} that names it. */
  public static @Nullable Object read(Path file) {
    if (Files.isDirectory(file)) {
      throw new JsonException(file + " is a folder; name a JSON file");
    }
    try {
      return parse(load(file, file.toString()), file.toString());
    } catch (NoSuchFileException e) {
      throw new JsonException(file + " does not exist");
    } catch (AccessDeniedException e) {
      throw new JsonException(file + " cannot be read: permission denied");
    } catch (IOException e) {
      throw new JsonException(file + " cannot be read: " + e.getMessage());
    }
  }

  /**
   * Reads a file for a caller that has its own words for a file that is missing or empty.
   *
   * @param source what a {@link JsonException} calls the file
   * @param ifEmpty the result for a file that holds no value
   */
  public static @Nullable Object readOr(Path file, String source, Object ifEmpty)
      throws IOException {
    return document(load(file, source), source, ifEmpty);
  }

  /** Parses a document; {@code source} is what a {@link JsonException} calls it. */
  public static @Nullable Object parse(byte[] bytes, String source) {
    return document(bytes, source, null);
  }

  /** Parses a document; {@code source} is what a {@link JsonException} calls it. */
  public static @Nullable Object parse(String text, String source) {
    return parse(text.getBytes(StandardCharsets.UTF_8), source);
  }

  /** Indented text without a final line break; see {@link JsonWriter} for the values allowed. */
  public static String pretty(@Nullable Object value) {
    return JsonWriter.text(value, true);
  }

  /** Text on one line; see {@link JsonWriter} for the values allowed. */
  public static String compact(@Nullable Object value) {
    return JsonWriter.text(value, false);
  }

  /** What a plain value is, for messages such as "expected a list, found a string". */
  public static String kind(@Nullable Object value) {
    return switch (value) {
      case null -> "null";
      case Map<?, ?> _ -> "an object";
      case List<?> _ -> "a list";
      case String _ -> "a string";
      case Boolean _ -> "a boolean";
      default -> "a number";
    };
  }

  private static byte[] load(Path file, String source) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MOST_BYTES + 1);
      if (bytes.length > MOST_BYTES) {
        throw new JsonException(source + " is larger than " + (MOST_BYTES >> 20) + " MiB");
      }
      return bytes;
    }
  }

  /** Without {@code ifEmpty}, a text that holds no value is refused. */
  private static @Nullable Object document(byte[] bytes, String source, @Nullable Object ifEmpty) {
    try (JsonParser parser = JsonFormat.FACTORY.createParser(bytes)) {
      try {
        if (parser.nextToken() != null) {
          return onlyValue(parser, source);
        }
      } catch (JsonProcessingException e) {
        throw new JsonException(source + ", " + JsonFormat.explain(e, parser));
      }
    } catch (IOException e) {
      throw new JsonException(source + " is not JSON text: " + e.getMessage());
    }
    if (ifEmpty == null) {
      throw new JsonException(source + " is empty; expected JSON");
    }
    return ifEmpty;
  }

  private static @Nullable Object onlyValue(JsonParser parser, String source) throws IOException {
    Object value = value(parser, source);
    if (parser.nextToken() != null) {
      throw refusal(parser, source, "more text follows the end of the document");
    }
    return value;
  }

  private static @Nullable Object value(JsonParser parser, String source) throws IOException {
    return switch (parser.currentToken()) {
      case START_OBJECT -> object(parser, source);
      case START_ARRAY -> list(parser, source);
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT ->
          parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER
              ? parser.getBigIntegerValue()
              : (Object) parser.getLongValue();
      case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      default -> null;
    };
  }

  private static Map<String, @Nullable Object> object(JsonParser parser, String source)
      throws IOException {
    Map<String, @Nullable Object> members = new LinkedHashMap<>();
    while (parser.nextToken() != JsonToken.END_OBJECT) {
      String key = parser.currentName();
      if (members.containsKey(key)) {
        throw refusal(parser, source, "the key " + compact(key) + " appears twice; keep one");
      }
      parser.nextToken();
      members.put(key, value(parser, source));
    }
    return members;
  }

  private static List<@Nullable Object> list(JsonParser parser, String source) throws IOException {
    List<@Nullable Object> items = new ArrayList<>();
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      items.add(value(parser, source));
    }
    return items;
  }

  private static JsonException refusal(JsonParser parser, String source, String problem) {
    return new JsonException(
        source + ", " + JsonFormat.place(parser.currentTokenLocation()) + ": " + problem);
  }
}
