package dev.weft.internal.json;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes maps, iterables, {@code int[]}, {@code long[]}, strings, numbers, booleans and null. NaN
 * and the infinities become null. The text is ASCII, so it survives any console.
 */
public final class JsonWriter {
  private JsonWriter() {}

  /** Streams a value on one line, and leaves {@code out} open. */
  public static void write(@Nullable Object value, OutputStream out) throws IOException {
    try (JsonGenerator json = JsonFormat.FACTORY.createGenerator(out)) {
      emit(value, json);
    }
  }

  /** Streams a value on one line, and leaves {@code out} open. */
  public static void write(@Nullable Object value, Writer out) throws IOException {
    try (JsonGenerator json = JsonFormat.FACTORY.createGenerator(out)) {
      emit(value, json);
    }
  }

  static String text(@Nullable Object value, boolean pretty) {
    StringWriter out = new StringWriter();
    try (JsonGenerator json = JsonFormat.FACTORY.createGenerator(out)) {
      if (pretty) {
        json.setPrettyPrinter(printer());
      }
      emit(value, json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toString();
  }

  private static DefaultPrettyPrinter printer() {
    Separators separators =
        Separators.createDefaultInstance()
            .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
            .withArrayValueSpacing(Separators.Spacing.AFTER)
            .withObjectEmptySeparator("")
            .withArrayEmptySeparator("");
    return new DefaultPrettyPrinter(separators)
        .withObjectIndenter(new DefaultIndenter("  ", "\n"))
        .withArrayIndenter(DefaultPrettyPrinter.NopIndenter.instance);
  }

  private static void emit(@Nullable Object value, JsonGenerator json) throws IOException {
    switch (value) {
      case null -> json.writeNull();
      case String text -> json.writeString(text);
      case Boolean flag -> json.writeBoolean(flag);
      case Long number -> json.writeNumber(number);
      case Integer number -> json.writeNumber(number);
      case Number number when !Double.isFinite(number.doubleValue()) -> json.writeNull();
      case Number number -> json.writeNumber(number.toString());
      case int[] numbers -> emit(Arrays.stream(numbers).boxed().toList(), json);
      case long[] numbers -> emit(Arrays.stream(numbers).boxed().toList(), json);
      case Map<?, ?> members -> {
        json.writeStartObject();
        for (Map.Entry<?, ?> member : members.entrySet()) {
          json.writeFieldName(String.valueOf(member.getKey()));
          emit(member.getValue(), json);
        }
        json.writeEndObject();
      }
      // A Path is an Iterable of itself.
      case Path path -> json.writeString(path.toString());
      case Iterable<?> items -> {
        json.writeStartArray();
        for (Object item : items) {
          emit(item, json);
        }
        json.writeEndArray();
      }
      default -> throw new IllegalArgumentException("no JSON form for " + value.getClass());
    }
  }
}
