package dev.weft.cli.run;

import dev.weft.cli.console.Warnings;
import dev.weft.cli.launch.Executables;
import dev.weft.cli.launch.FailureLimits;
import dev.weft.cli.launch.Jvm;
import dev.weft.cli.launch.LaunchOptions;
import dev.weft.cli.launch.SoleRank;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Stack;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import picocli.CommandLine.UnmatchedArgumentException;

/** {@code weft run}. */
@Command(
    name = "run",
    description = "Start the ranks of a program, on this host or on several.",
    customSynopsis = {
      "weft run [OPTIONS] Program.java [ARGS...]",
      "       weft run [OPTIONS] -cp PATH MainClass [ARGS...]",
      "       weft run [OPTIONS] -- COMMAND [ARGS...]"
    },
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class RunCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Mixin private LaunchOptions launch;

  @Option(
      names = {"-cp", "--class-path"},
      paramLabel = "PATH",
      description = "Jars and folders that the program needs besides Weft.")
  private List<String> classPath = new ArrayList<>();

  @Option(
      names = "--tag-output",
      negatable = true,
      description =
          "Start each line of output with its rank (default: only with --hosts or --hostfile).")
  private @Nullable Boolean tagOutput;

  @Option(
      names = "--max-failures",
      paramLabel = "RANKS",
      description =
          "Let the job go on, and succeed, while at most this many ranks have failed, so that the"
              + " survivors can shrink() (default: 0).")
  private int maxFailures;

  @Option(
      names = "--max-restarts",
      paramLabel = "RANKS",
      description =
          "Replace up to this many failed ranks in all, by starting them again as newcomers to an"
              + " elastic job (default: 0).")
  private int maxRestarts;

  @Option(
      names = "--leave-within",
      paramLabel = "SECONDS",
      description =
          "After SIGTERM or Ctrl-C, give the members of an elastic job this long to finish their"
              + " step and their checkpoint (default: ${DEFAULT-VALUE}).")
  private int leaveWithin = FailureLimits.DEFAULT_LEAVING_SECONDS;

  @Parameters(
      arity = "1..*",
      paramLabel = "PROGRAM",
      hidden = true,
      parameterConsumer = TakeTheRest.class)
  private List<String> program;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (!launch.startsRanks() && (tagsOutput() || maxFailures != 0 || maxRestarts != 0)) {
      throw new IllegalArgumentException(
          "--tag-output, --max-failures and --max-restarts need -np; without it they are the outer"
              + " launcher's job");
    }
    if (maxFailures < 0 || maxFailures >= launch.worldSize()) {
      throw new IllegalArgumentException(
          "--max-failures is " + maxFailures + "; give 0 to " + (launch.worldSize() - 1));
    }
    if (maxRestarts < 0) {
      throw new IllegalArgumentException("--max-restarts is " + maxRestarts + "; give 0 or more");
    }
    if (leaveWithin < 0) {
      throw new IllegalArgumentException("--leave-within is " + leaveWithin + "; give 0 or more");
    }
    if (launch.startsHosts()) {
      // Each host checks and compiles the program, which this one need not have.
      Warnings.ofVariables(spec.commandLine().getErr());
      return launch.runProgramOnHosts(limits());
    }
    String name = program.getFirst();
    boolean isSource = name.toLowerCase(Locale.ROOT).endsWith(".java");
    if (followsDoubleDash() && !isSource) {
      return start(checkedCommand(), false);
    }
    if (isSource) {
      try (SourceProgram compiled =
          SourceProgram.compile(
              Path.of(name), classPath, launch.jvmOptions(), spec.commandLine().getErr())) {
        List<String> entries = new ArrayList<>(classPath);
        entries.addFirst(compiled.classes().toString());
        return startJava(entries, compiled.mainClass());
      }
    }
    if (classPath.isEmpty()) {
      throw new IllegalArgumentException(
          name + " is not a .java file; put -- before a command, or give a main class its -cp");
    }
    return startJava(classPath, name);
  }

  private FailureLimits limits() {
    return new FailureLimits(maxRestarts, maxFailures, Duration.ofSeconds(leaveWithin));
  }

  private boolean tagsOutput() {
    return tagOutput == null ? launch.namesHosts() : tagOutput;
  }

  private boolean followsDoubleDash() {
    List<String> typed = spec.commandLine().getParseResult().originalArgs();
    return typed.get(typed.size() - program.size() - 1).equals("--");
  }

  private List<String> checkedCommand() {
    if (!classPath.isEmpty() || !launch.jvmOptions().isEmpty()) {
      throw new IllegalArgumentException(
          "-cp and --jvm do not reach a command after --; put them in the command itself");
    }
    if (!Executables.exists(program.getFirst())) {
      throw new IllegalArgumentException(
          "cannot run " + program.getFirst() + ": it is not an executable file, nor on the PATH");
    }
    return program;
  }

  private int startJava(List<String> entries, String mainClass)
      throws IOException, InterruptedException {
    List<String> arguments = program.subList(1, program.size());
    return start(Jvm.command(launch.jvmOptions(), entries, mainClass, arguments), true);
  }

  private int start(List<String> command, boolean isJava) throws IOException, InterruptedException {
    Warnings.ofVariables(spec.commandLine().getErr());
    if (launch.startsRanks()) {
      return launch.runProgram(command, tagsOutput(), limits());
    }
    return SoleRank.run(command, isJava, limits().leaving()) == 0 ? 0 : 1;
  }

  /** Whatever follows the program's name belongs to the program. */
  static final class TakeTheRest implements IParameterConsumer {
    @Override
    @SuppressWarnings("JdkObsolete") // Picocli chose Stack.
    public void consumeParameters(Stack<String> words, ArgSpec parameter, CommandSpec command) {
      if (words.peek().startsWith("-")) {
        throw new UnmatchedArgumentException(command.commandLine(), List.of(words.peek()));
      }
      parameter.setValue(List.copyOf(words.reversed()));
      words.clear();
    }
  }
}
