package dev.weft.topology;

import dev.weft.internal.json.Json;
import dev.weft.internal.text.Spelling;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Typed access to a JSON object. A null counts as absent, and every error names its field. */
final class JsonFields {
  private static final int LONGEST_QUOTE = 60;

  private final Map<?, ?> members;

  JsonFields(@Nullable Object value) {
    if (!(value instanceof Map<?, ?> object)) {
      throw new IllegalArgumentException("expected an object, but found " + Json.kind(value));
    }
    members = object;
  }

  /** Refuses a key that is a known one in other spelling, since its value would be lost unseen. */
  void refuseMisspellings(List<String> known) {
    for (Object key : members.keySet()) {
      if (known.contains(key)) {
        continue;
      }
      String letters = DeviceNames.letters(key.toString());
      for (String field : known) {
        // One slip counts only where the field is lacking, and is longer than "id".
        int slips = members.containsKey(field) || field.length() <= 2 ? 0 : 1;
        String meant = field.replace("_", "");
        if (Math.abs(letters.length() - meant.length()) <= slips
            && Spelling.distance(letters, meant) <= slips) {
          throw new IllegalArgumentException(
              '"' + key.toString() + "\" must be spelt \"" + field + '"');
        }
      }
    }
  }

  boolean has(String field) {
    return members.get(field) != null;
  }

  String text(String field) {
    if (members.get(field) instanceof String text && !text.isBlank()) {
      return text;
    }
    throw wrong(field, "a string that is not empty");
  }

  Optional<String> optionalText(String field) {
    return has(field) ? Optional.of(text(field)) : Optional.empty();
  }

  long count(String field) {
    if (members.get(field) instanceof Long number && number >= 0) {
      return number;
    }
    throw wrong(field, "a whole number of 0 or more");
  }

  int index(String field) {
    Object value = members.get(field);
    if (value instanceof Number number && isInt(number) && number.intValue() >= 0) {
      return number.intValue();
    }
    throw wrong(field, "a whole number from 0 to " + Integer.MAX_VALUE);
  }

  OptionalInt optionalIndex(String field) {
    return has(field) ? OptionalInt.of(index(field)) : OptionalInt.empty();
  }

  int[] integers(String field) {
    if (members.get(field) instanceof List<?> items
        && items.stream().allMatch(item -> item instanceof Number number && isInt(number))) {
      return items.stream().mapToInt(item -> ((Number) item).intValue()).toArray();
    }
    throw wrong(field, "a list of whole numbers, such as [0, 1, 0]");
  }

  /** Reads a list of objects, and adds to an error which of them is at fault. */
  <T> List<T> objects(String field, Function<JsonFields, T> reader) {
    if (!(members.get(field) instanceof List<?> items)) {
      throw wrong(field, "a list of objects");
    }
    List<T> values = new ArrayList<>();
    for (Object item : items) {
      try {
        values.add(reader.apply(new JsonFields(item)));
      } catch (IllegalArgumentException e) {
        String id =
            item instanceof Map<?, ?> object && object.get("id") instanceof Long number
                ? " (id " + number + ")"
                : "";
        throw new IllegalArgumentException(
            field + "[" + values.size() + "]" + id + ": " + e.getMessage(), e);
      }
    }
    return values;
  }

  <T> List<T> optionalObjects(String field, Function<JsonFields, T> reader) {
    return has(field) ? objects(field, reader) : List.of();
  }

  /** Data-frame tools write 3.0 for 3. */
  private static boolean isInt(Number number) {
    return number.doubleValue() == number.intValue();
  }

  private IllegalArgumentException wrong(String field, String expected) {
    String found = has(field) ? Json.compact(members.get(field)) : "missing";
    if (found.length() > LONGEST_QUOTE) {
      found = found.substring(0, LONGEST_QUOTE) + "...";
    }
    return new IllegalArgumentException(
        '"' + field + "\" must be " + expected + ", but is " + found);
  }
}
