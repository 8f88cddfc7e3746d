package dev.weft.cli.launch;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The command line of a rank's JVM. */
public final class Jvm {
  /** The flag that Weft's kernels, and programs that use the Vector API, need. */
  public static final String VECTOR_MODULE = "--add-modules=jdk.incubator.vector";

  private Jvm() {}

  /** The start script's folder for what depends only on this JDK and these jars, if it has one. */
  public static @Nullable Path cache() {
    String folder = System.getProperty("weft.cache");
    return folder == null ? null : Path.of(folder);
  }

  /** Weft's class path followed by more entries. The class archive fits only in that order. */
  public static String classPath(List<String> more) {
    List<String> entries = new ArrayList<>();
    entries.add(System.getProperty("java.class.path"));
    entries.addAll(more);
    return String.join(File.pathSeparator, entries);
  }

  /** Starts a main class on this JDK. Later options win, so the user's come last. */
  public static List<String> command(
      List<String> options, List<String> classPath, String mainClass, List<String> arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add(VECTOR_MODULE);
    command.add("--enable-native-access=ALL-UNNAMED");
    // The JVM logs to stdout unless told otherwise.
    command.addAll(List.of("-Xlog:disable", "-Xlog:all=warning:stderr", "-Xlog:cds*=off:stderr"));
    command.add("-XX:+DisplayVMOutputToStderr");
    String compileCommands = System.getProperty("weft.rank.compileCommands");
    if (compileCommands != null) {
      command.add("-XX:CompileCommandFile=" + compileCommands);
    }
    String archive = System.getProperty("weft.rank.archive");
    if (archive != null) {
      command.add("-XX:SharedArchiveFile=" + archive);
    }
    command.addAll(UserLocale.jvmOptions());
    command.addAll(options);
    command.addAll(List.of("-cp", classPath(classPath), mainClass));
    command.addAll(arguments);
    return command;
  }
}
