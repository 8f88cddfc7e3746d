package dev.weft.cli.dump;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;

/** The quick reader either gives up or agrees with Jackson. */
class PlainJsonReaderTest {
  private static final List<String> SCALARS =
      List.of(
          "0",
          "1",
          "10",
          "-1",
          "1.5",
          "1e3",
          "2147483648",
          "9223372036854775807",
          "true",
          "false",
          "null",
          "\"\"",
          "\"a\"",
          "\"a,\"",
          "\"}\"",
          "\"Aa\"",
          "\"BB\"",
          "[]",
          "{}",
          "[ [1] ]");
  private static final String NOISE = "{}[],:\"\\ 019.-e\n\u00e9";

  private final Random random = new Random(17);

  @Test
  void objectsThatResembleEachOtherAreReadExactly() throws Exception {
    for (int round = 0; round < 2_000; round++) {
      String text = document();
      assertThat(plain(text)).as(text).isEqualTo(jackson(text));
    }
  }

  @Test
  void damagedTextIsNeverMisread() throws Exception {
    int accepted = 0;
    for (int round = 0; round < 5_000; round++) {
      StringBuilder text = new StringBuilder(document());
      int at = random.nextInt(text.length());
      String noise = "" + NOISE.charAt(random.nextInt(NOISE.length()));
      text.replace(at, at + random.nextInt(2), noise);
      text.setLength(random.nextInt(10) == 0 ? at : text.length());
      Object read = plain(text.toString());
      if (read != null) {
        accepted++;
        assertThat(read).as(text.toString()).isEqualTo(jackson(text.toString()));
      }
    }
    assertThat(accepted).isBetween(100, 4_900);
  }

  private String document() {
    List<String> members = new ArrayList<>();
    StringJoiner objects = new StringJoiner(random.nextBoolean() ? "," : " ,\n", "[", "]");
    for (int i = 0; i < 8; i++) {
      for (int changes = random.nextInt(4); changes > 0; changes--) {
        int at = random.nextInt(members.size() + 1);
        if (at < members.size() && random.nextBoolean()) {
          members.remove(at);
        }
        if (random.nextInt(5) > 0) {
          members.add(at, member(2));
        }
      }
      objects.add("{" + String.join(",", members) + "}");
    }
    return "{\"entries\":" + objects + "}";
  }

  private String member(int levels) {
    String value =
        levels > 0 && random.nextInt(4) == 0
            ? "{" + member(levels - 1) + ", " + member(levels - 1) + "}"
            : SCALARS.get(random.nextInt(SCALARS.size()));
    return "\"" + "k".repeat(random.nextInt(3)) + (random.nextBoolean() ? "\":" : "\" : ") + value;
  }

  private static Object plain(String text) {
    ValueTable table = new ValueTable();
    // The buffer goes on beyond the file, as it does when it is used again.
    byte[] bytes = (text + "\"}]}").getBytes(ISO_8859_1);
    return unfold(table.object(PlainJsonReader.read(bytes, text.length(), table)));
  }

  private static Object jackson(String text) throws BadDumpException, IOException {
    ValueTable table = new ValueTable();
    int value = JsonReader.read(new ByteArrayInputStream(text.getBytes(ISO_8859_1)), table);
    return unfold(table.object(value));
  }

  private static Object unfold(Object value) {
    if (!(value instanceof ValueNode node)) {
      return value;
    }
    List<Object> items = new ArrayList<>(List.of(node.isDictionary));
    for (int i = 0; i < node.size(); i++) {
      items.add(unfold(node.get(i)));
    }
    return items;
  }
}
