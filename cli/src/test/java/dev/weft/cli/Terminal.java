package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** A Bash that a test types into, and whose stdout and stderr it reads as a user would. */
final class Terminal implements AutoCloseable {
  private static final String ENDED = "the command ended with ";

  private final Process bash;
  private final Writer keyboard;
  private final BlockingQueue<String> screen = new LinkedBlockingQueue<>();

  Terminal(ProcessBuilder shell) throws IOException {
    bash = shell.redirectErrorStream(true).start();
    keyboard = bash.outputWriter(UTF_8);
    BufferedReader output = bash.inputReader(UTF_8);
    Thread.ofPlatform().daemon().start(() -> output.lines().forEach(screen::add));
  }

  /** Returns at once. The command gets no input, which would be the commands after it. */
  void type(String command) throws IOException {
    keyboard.write(
        command.endsWith("&")
            ? command + "\n"
            : "{ " + command + "; } </dev/null; echo " + ENDED + "$?\n");
    keyboard.flush();
  }

  /** Checks all that the next command prints, and returns its exit status. */
  int expectToEnd(Pattern expected) throws InterruptedException {
    StringBuilder output = new StringBuilder();
    String line = nextLine(output);
    while (!line.startsWith(ENDED)) {
      output.append(line).append('\n');
      line = nextLine(output);
    }
    assertThat(output).matches(expected);
    return Integer.parseInt(line.substring(ENDED.length()));
  }

  /** Waits until a command in the background has printed this. */
  void expectSoFar(Pattern expected) throws InterruptedException {
    StringBuilder output = new StringBuilder();
    while (!expected.matcher(output).matches()) {
      output.append(nextLine(output)).append('\n');
    }
  }

  private String nextLine(CharSequence soFar) throws InterruptedException {
    String line = screen.poll(3, TimeUnit.MINUTES);
    assertThat(line).as("the line after:%n%s", soFar).isNotNull();
    return line;
  }

  @Override
  public void close() {
    bash.descendants().forEach(ProcessHandle::destroyForcibly);
    bash.destroyForcibly();
  }
}
