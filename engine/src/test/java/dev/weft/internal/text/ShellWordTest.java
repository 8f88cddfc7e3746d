package dev.weft.internal.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ShellWordTest {
  @Test
  @SuppressWarnings("OrphanedFormatString") // It is the format of the shell's printf.
  void bashReadsEveryWordAsItsText() throws Exception {
    int[] alphabet =
        "a7 '\"\\$`!*?~#=;&|<>(){}[]\n\t\033\177\u202e\ufffeé😀".codePoints().toArray();
    Random random = new Random(1);
    List<String> texts = new ArrayList<>();
    StringBuilder script = new StringBuilder("printf '%s\\0'");
    for (int i = 0; i < 500; i++) {
      int[] points = random.ints(i % 6, 0, alphabet.length).map(at -> alphabet[at]).toArray();
      texts.add(new String(points, 0, points.length));
      String word = ShellWord.of(texts.getLast());
      assertThat(Printable.of(word)).isEqualTo(word);
      script.append(' ').append(word);
    }
    Process bash = new ProcessBuilder("bash").start();
    try (OutputStream in = bash.getOutputStream()) {
      in.write(script.toString().getBytes(UTF_8));
    }
    assertThat(new String(bash.getInputStream().readAllBytes(), UTF_8))
        .isEqualTo(String.join("\0", texts) + "\0");
  }

  @Test
  void aPathNeverLooksLikeAnOption() {
    assertThat(ShellWord.of(Path.of("-x"))).isEqualTo("./-x");
  }
}
