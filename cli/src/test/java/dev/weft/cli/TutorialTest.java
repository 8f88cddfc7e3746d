package dev.weft.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Follows docs/tutorial.md: saves its programs, types its commands, and compares the output that it
 * shows. Each prompt is a terminal of its own. The hosts meet on loopback, and {@code scripts/weft}
 * leads to the classes under test, so nothing is built.
 */
@Tag("system")
class TutorialTest {
  private static final Pattern LISTING = Pattern.compile("(?ms)^```(\\w*)\n(.*?)^```$");
  private static final Pattern PROMPT = Pattern.compile("([\\w-]*)\\$ (.*)");
  private static final Pattern CLASS = Pattern.compile("public class (\\w+)");

  /** A command, the host in its prompt, and the lines that the page shows below it. */
  private record Command(String host, String text, List<String> output) {
    Pattern expected() {
      return Pattern.compile(output.stream().map(Command::regex).collect(joining()));
    }

    private static String regex(String line) {
      return line.equals("...")
          ? "(?:.*\n)*"
          : Arrays.stream(line.split("<\\w+>", -1))
              .map(Pattern::quote)
              .collect(joining(".+", "", "\n"));
    }
  }

  private final Map<String, Terminal> terminals = new HashMap<>();
  private final String secret = UUID.randomUUID().toString();

  /** Linux gives a bound port to nobody else, yet lets a coordinator listen there. */
  private final Socket reservedPort = new Socket();

  private Installation installation;
  private Path clone;

  @BeforeEach
  void install(@TempDir Path folder) throws IOException {
    installation = Installation.in(folder.resolve("installed"));
    clone = folder;
    reservedPort.setReuseAddress(true);
    reservedPort.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
    Path scripts = Files.createDirectory(clone.resolve("scripts"));
    Files.createSymbolicLink(scripts.resolve("weft"), installation.home().resolve("bin/weft"));
  }

  @AfterEach
  void closeTerminals() throws IOException {
    terminals.values().forEach(Terminal::close);
    reservedPort.close();
  }

  @Test
  void everyCommandPrintsWhatThePageShows() throws IOException, InterruptedException {
    String page = Files.readString(Path.of("../docs/tutorial.md"));
    for (MatchResult listing : LISTING.matcher(page).results().toList()) {
      switch (listing.group(1)) {
        case "java" -> save(listing.group(2));
        case "console" -> run(parse(listing.group(2)));
        case "diff" -> {} // It needs DJL, so the tests of weft-djl check it.
        default -> throw new AssertionError("this listing would not be run:\n" + listing.group());
      }
    }
    assertThat(terminals).containsOnlyKeys("", "node-a", "node-b");
    // The job that was told to end writes its dumps into the folder that is about to be deleted.
    run(List.of(new Command("", "wait", List.of("..."))));
  }

  private void save(String program) throws IOException {
    String name = CLASS.matcher(program).results().findFirst().orElseThrow().group(1);
    Files.writeString(clone.resolve(name + ".java"), program);
  }

  private static List<Command> parse(String listing) {
    List<Command> commands = new ArrayList<>();
    for (String line : listing.lines().toList()) {
      Matcher prompt = PROMPT.matcher(line);
      if (prompt.matches()) {
        commands.add(new Command(prompt.group(1), prompt.group(2), new ArrayList<>()));
      } else {
        commands.getLast().output().add(line);
      }
    }
    return commands;
  }

  /** Types all commands before it reads any output, because the hosts wait for each other. */
  private void run(List<Command> commands) throws IOException, InterruptedException {
    String coordinator = "127.0.0.1:" + reservedPort.getLocalPort();
    for (Command command : commands) {
      terminal(command.host())
          .type(command.text().replace("node-a:29400", coordinator).replace("<secret>", secret));
    }
    for (Command command : commands) {
      Terminal terminal = terminal(command.host());
      if (command.text().endsWith("&")) {
        terminal.expectSoFar(command.expected());
        awaitHang();
      } else {
        int status = command.text().contains("trace analyze") ? 1 : 0;
        assertThat(terminal.expectToEnd(command.expected())).as(command.text()).isEqualTo(status);
      }
    }
  }

  /**
   * A reader needs a while to see that a job hangs. Sooner, a rank may still be on its way, or the
   * wait may pass for a slow step.
   */
  private void awaitHang() {
    String traces = clone.resolve("traces").toString();
    String report;
    do {
      Cli dump = Cli.run("trace", "dump", traces, "--wait=120");
      assertThat(dump.status()).as(dump.toString()).isZero();
      report = Cli.run("trace", "analyze", traces).out();
    } while (!report.contains("which ranks 0, 2 did") || !report.contains("Hang.nextBatch"));
  }

  private Terminal terminal(String host) throws IOException {
    if (!terminals.containsKey(host)) {
      ProcessBuilder shell = installation.shell(clone);
      if (!host.isEmpty()) {
        shell.environment().put("WEFT_HOST_ID", host);
      }
      terminals.put(host, new Terminal(shell));
    }
    return terminals.get(host);
  }
}
