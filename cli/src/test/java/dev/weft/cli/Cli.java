package dev.weft.cli;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;

/** The outcome of one {@code weft} command, and ways to run one from a test. */
public record Cli(int status, String out, String err) {
  /** Runs the command in this JVM. */
  public static Cli run(String... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status = Main.execute(new PrintWriter(out, true), new PrintWriter(err, true), args);
    return new Cli(status, out.toString(), err.toString());
  }

  /** Runs the command in a JVM of its own, with more environment variables. */
  public static Cli fork(Map<String, String> variables, String... args) {
    return finish(ChildJvm.of(Main.class, args).variables(variables).builder());
  }

  /** The command line that starts {@code weft} from the classes under test. */
  public static List<String> command(String... args) {
    return ChildJvm.of(Main.class, args).command();
  }

  /** Runs any process to its end. */
  public static Cli finish(ProcessBuilder builder) {
    ChildProcess.Outcome outcome = ChildProcess.run(builder);
    return new Cli(outcome.status(), outcome.output(), outcome.errors());
  }
}
