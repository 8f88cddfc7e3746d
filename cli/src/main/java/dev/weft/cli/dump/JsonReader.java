package dev.weft.cli.dump;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.weft.internal.json.JsonFormat;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Reads any JSON into a {@link ValueTable}, and says where it is wrong. */
final class JsonReader {
  private final ValueTable table;
  private final JsonParser parser;
  private final Map<String, Integer> keys = new HashMap<>();
  private final int[] marks = new int[ValueTable.MOST_DEPTH];
  private int[] stack = new int[1_024];
  private int size;
  private int depth;

  private JsonReader(ValueTable table, JsonParser parser) {
    this.table = table;
    this.parser = parser;
  }

  static int read(InputStream in, ValueTable table) throws BadDumpException, IOException {
    try (JsonParser parser = JsonFormat.parser(in)) {
      try {
        return new JsonReader(table, parser).document();
      } catch (JsonProcessingException e) {
        throw new BadDumpException(JsonFormat.explain(e, parser));
      }
    }
  }

  private int document() throws BadDumpException, IOException {
    do {
      JsonToken token = parser.nextToken();
      switch (token) {
        case null -> throw new BadDumpException("it is empty");
        case START_OBJECT, START_ARRAY -> open();
        case END_OBJECT -> close(ValueTable.DICTIONARY);
        case END_ARRAY -> close(ValueTable.LIST);
        case FIELD_NAME -> push(key(parser.currentName()));
        case VALUE_STRING -> push(table.addText(parser.getText()));
        case VALUE_NUMBER_INT -> push(table.addInteger(parser.getLongValue()));
        case VALUE_NUMBER_FLOAT -> push(table.addDouble(parser.getDoubleValue()));
        case VALUE_TRUE -> push(ValueTable.TRUE);
        case VALUE_FALSE -> push(ValueTable.FALSE);
        default -> push(ValueTable.NULL);
      }
    } while (depth > 0);
    if (parser.nextToken() != null) {
      throw new BadDumpException("more text follows the end of the document");
    }
    return stack[0];
  }

  private int key(String name) throws BadDumpException {
    Integer key = keys.get(name);
    if (key == null) {
      key = table.addText(name);
      keys.put(name, key);
    }
    return key;
  }

  private void open() throws BadDumpException {
    if (depth == marks.length) {
      throw ValueTable.tooDeep();
    }
    marks[depth++] = size;
  }

  private void close(int kind) throws BadDumpException {
    int start = marks[--depth];
    int node = table.append(table.addNode(kind), stack, start, size - start);
    size = start;
    push(node);
  }

  private void push(int value) throws BadDumpException {
    if (size == stack.length) {
      stack = Arrays.copyOf(stack, ValueTable.grown(size + 1));
    }
    stack[size++] = value;
  }
}
