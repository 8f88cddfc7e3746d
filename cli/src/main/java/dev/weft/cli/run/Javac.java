package dev.weft.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import dev.weft.cli.console.Errors;
import dev.weft.cli.launch.Jvm;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;
import org.jspecify.annotations.Nullable;

/** Compiles a source file, and the files beside it that it uses, as {@code java File.java} does. */
final class Javac {
  private static final Pattern PACKAGE = Pattern.compile("(?m)^\\s*package\\s+([\\w.]+)\\s*;");

  record Result(String mainClass, boolean standsAlone) {}

  private Javac() {}

  static Result compile(
      Path file,
      String text,
      Path classes,
      List<String> classPath,
      boolean preview,
      PrintWriter err)
      throws IOException {
    List<String> options = new ArrayList<>(List.of("-proc:none", "-g", Jvm.VECTOR_MODULE));
    options.addAll(List.of("-d", classes.toString(), "-cp", Jvm.classPath(expand(classPath))));
    options.addAll(List.of("-sourcepath", sourceRoot(file, text).toString()));
    if (preview) {
      options.addAll(List.of("--enable-preview", "-source", "" + Runtime.version().feature()));
    }
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    DiagnosticCollector<JavaFileObject> messages = new DiagnosticCollector<>();
    ParsedFiles parsed = new ParsedFiles();
    try (StandardJavaFileManager files = compiler.getStandardFileManager(messages, null, UTF_8)) {
      List<Source> sources = List.of(new Source(file, text));
      StringWriter crash = new StringWriter();
      JavacTask task =
          (JavacTask)
              compiler.getTask(crash, new WithoutModules(files), messages, options, null, sources);
      task.addTaskListener(parsed);
      if (!task.call()) {
        // The compiler catches its own errors, and only prints them.
        if (crash.toString().contains("java.lang.OutOfMemoryError")) {
          throw new OutOfMemoryError("compiling " + file);
        }
        Errors.printLines(err, crash.toString());
        messages.getDiagnostics().stream()
            .filter(message -> message.getKind() == Diagnostic.Kind.ERROR)
            .forEach(message -> Errors.printLines(err, message.toString()));
        throw new IllegalArgumentException(file + " does not compile");
      }
      if (parsed.mainClasses.isEmpty()) {
        throw new IllegalArgumentException("no class in " + file + " declares a main method");
      }
      return new Result(parsed.mainClasses.getFirst(), parsed.count == 1);
    }
  }

  private static List<String> classesWithMain(CompilationUnitTree unit) {
    String prefix = unit.getPackageName() == null ? "" : unit.getPackageName() + ".";
    List<String> names = new ArrayList<>();
    for (Tree declaration : unit.getTypeDecls()) {
      if (declaration instanceof ClassTree type) {
        for (Tree member : type.getMembers()) {
          if (member instanceof MethodTree method && method.getName().contentEquals("main")) {
            names.add(prefix + type.getSimpleName());
          }
        }
      }
    }
    return names;
  }

  /** The folder above the file's package, or the file's own if the two do not correspond. */
  private static Path sourceRoot(Path file, String text) {
    Path folder = file.toAbsolutePath().resolveSibling(".").normalize();
    Matcher declared = PACKAGE.matcher(text);
    if (!declared.find()) {
      return folder;
    }
    Path packagePath = Path.of(declared.group(1).replace('.', '/'));
    return folder.endsWith(packagePath)
        ? folder.resolve("../".repeat(packagePath.getNameCount())).normalize()
        : folder;
  }

  /** Expands {@code folder/*}, which the java command does and the compiler's API does not. */
  private static List<String> expand(List<String> classPath) throws IOException {
    List<String> entries = new ArrayList<>();
    for (String entry : String.join(File.pathSeparator, classPath).split(File.pathSeparator, -1)) {
      if (entry.equals("*") || entry.endsWith("/*")) {
        try (Stream<Path> files = Files.list(Path.of(entry).resolveSibling("."))) {
          files
              .map(Path::toString)
              .filter(name -> name.endsWith(".jar") || name.endsWith(".JAR"))
              .sorted()
              .forEach(entries::add);
        }
      } else if (!entry.isEmpty()) {
        entries.add(entry);
      }
    }
    return entries;
  }

  /** Looks at each tree as it is parsed, because later phases take it apart. */
  private static final class ParsedFiles implements TaskListener {
    private List<String> mainClasses = List.of();
    private int count;

    @Override
    public void finished(TaskEvent event) {
      if (event.getKind() == TaskEvent.Kind.PARSE && ++count == 1) {
        mainClasses = classesWithMain(event.getCompilationUnit());
      }
    }
  }

  /** Ranks run on the class path, so a module declaration beside the program does not count. */
  private static final class WithoutModules extends ForwardingJavaFileManager<JavaFileManager> {
    WithoutModules(JavaFileManager files) {
      super(files);
    }

    @Override
    public @Nullable JavaFileObject getJavaFileForInput(
        Location location, String name, JavaFileObject.Kind kind) throws IOException {
      return location == StandardLocation.SOURCE_PATH && name.equals("module-info")
          ? null
          : super.getJavaFileForInput(location, name, kind);
    }
  }

  private static final class Source extends SimpleJavaFileObject {
    private final String name;
    private final String text;

    Source(Path file, String text) {
      // A class with no declaration is named after the file, less a lower-case extension.
      super(URI.create(file.toUri().toString().replaceFirst("(?i)\\.java$", ".java")), Kind.SOURCE);
      this.name = file.toString();
      this.text = text;
    }

    @Override
    public String getName() {
      return name;
    }

    @Override
    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
      return text;
    }

    /** The file need not be named after its public class. */
    @Override
    public boolean isNameCompatible(String simpleName, Kind kind) {
      return kind == Kind.SOURCE && !simpleName.endsWith("-info");
    }
  }
}
