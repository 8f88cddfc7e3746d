package dev.weft.cli;

import dev.weft.cli.console.Errors;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.ExecutionException;
import picocli.CommandLine.IExecutionStrategy;
import picocli.CommandLine.IParameterExceptionHandler;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.RunLast;
import picocli.CommandLine.UnmatchedArgumentException;

/** Replaces picocli's usage dumps and stack traces with one line each. */
final class ErrorHandlers implements IParameterExceptionHandler, IExecutionStrategy {
  @Override
  public int handleParseException(ParameterException error, String[] args) {
    CommandLine command = error.getCommandLine();
    String name = command.getCommandSpec().qualifiedName();
    String advice = "see '" + name + " --help'";
    if (error instanceof UnmatchedArgumentException unmatched) {
      List<String> similar = unmatched.getSuggestions();
      if (!similar.isEmpty()) {
        advice = "did you mean " + similar.getFirst() + "? Otherwise " + advice;
      }
    }
    Errors.say(command.getErr(), name, error.getMessage() + "; " + advice);
    return Errors.TROUBLE;
  }

  /** Picocli's handler of exceptions would see neither errors nor a failure to print the help. */
  @Override
  public int execute(ParseResult parsed) {
    CommandLine command = parsed.asCommandLineList().getLast();
    String name = command.getCommandSpec().qualifiedName();
    try {
      Integer help = CommandLine.executeHelpRequest(parsed);
      if (help == null) {
        ArgumentCheck.refuseUndecoded(parsed.originalArgs());
      }
      int status = help == null ? new RunLast().execute(parsed) : help;
      command.getOut().flush();
      return status;
    } catch (ParameterException e) {
      throw e;
    } catch (ExecutionException e) {
      return Errors.report(e.getCause() == null ? e : e.getCause(), name, command.getErr());
    } catch (RuntimeException | Error e) {
      return Errors.report(e, name, command.getErr());
    }
  }
}
