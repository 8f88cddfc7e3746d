package dev.weft.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The JVM ignores a command for a method that has been renamed. */
class CompileCommandsTest {
  @Test
  void everyNamedMethodExists() throws IOException, ClassNotFoundException {
    List<String> commands =
        Files.readAllLines(Path.of("../scripts/lib/compile-commands.txt")).stream()
            .filter(line -> line.startsWith("dontinline "))
            .toList();
    assertThat(commands).isNotEmpty();
    for (String command : commands) {
      String[] words = command.split(" |::", -1);
      Class<?> type = Class.forName(words[1], false, getClass().getClassLoader());
      assertThat(type.getDeclaredMethods())
          .as(command)
          .extracting(Method::getName)
          .contains(words[2]);
    }
  }
}
