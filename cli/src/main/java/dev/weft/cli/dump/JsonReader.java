package dev.weft.cli.dump;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.weft.internal.json.JsonFormat;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Reads JSON into the same nodes, and under the same limits, as {@link PickleReader}. */
final class JsonReader {
  private JsonReader() {}

  static @Nullable Object read(InputStream in) throws BadDumpException, IOException {
    try (JsonParser parser = JsonFormat.parser(in)) {
      try {
        return document(parser);
      } catch (JsonProcessingException e) {
        throw new BadDumpException(JsonFormat.explain(e, parser));
      }
    }
  }

  private static @Nullable Object document(JsonParser parser) throws BadDumpException, IOException {
    ValueStack stack = new ValueStack();
    do {
      JsonToken token = parser.nextToken();
      switch (token) {
        case null -> throw new BadDumpException("it is empty");
        case START_OBJECT, START_ARRAY -> stack.mark();
        case END_OBJECT, END_ARRAY -> stack.collect(stack.unmark(), token == JsonToken.END_OBJECT);
        case FIELD_NAME -> stack.push(parser.currentName());
        case VALUE_STRING -> stack.push(parser.getText());
        case VALUE_NUMBER_INT -> stack.push(parser.getLongValue());
        case VALUE_NUMBER_FLOAT -> stack.push(parser.getDoubleValue());
        case VALUE_TRUE, VALUE_FALSE -> stack.push(token == JsonToken.VALUE_TRUE);
        default -> stack.push(null);
      }
    } while (stack.isMarked());
    if (parser.nextToken() != null) {
      throw new BadDumpException("more text follows the end of the document");
    }
    return stack.result();
  }
}
