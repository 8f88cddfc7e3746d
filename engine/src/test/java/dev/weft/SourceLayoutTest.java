package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Rules for the main sources of all modules together, which no one class path holds. */
class SourceLayoutTest {
  private static final Pattern TYPE =
      Pattern.compile("(dev\\.weft(?:\\.[a-z0-9]+)*)\\.([A-Z]\\w*)");
  private static final Pattern COMMENT_OR_STRING =
      Pattern.compile("(?s)/\\*.*?\\*/|//[^\\n]*|\"dev\\.weft[^\"]*\"");

  private record Source(String packageName, String name, String code) {}

  private static final List<Source> SOURCES = new ArrayList<>();

  @BeforeAll
  static void read() throws IOException {
    for (String module :
        List.of(
            "bindings",
            "engine",
            "train",
            "cli",
            "jmh",
            "bundle",
            "integrations/weft-djl",
            "integrations/weft-micrometer",
            "integrations/weft-spark")) {
      Path root = Path.of("..", module, "src/main/java");
      try (Stream<Path> files = Files.walk(root.resolve("dev"))) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          String packageName = root.relativize(file.getParent()).toString().replace('/', '.');
          if (!packageName.contains(".generated")) {
            String code = COMMENT_OR_STRING.matcher(Files.readString(file)).replaceAll("");
            SOURCES.add(new Source(packageName, file.getFileName().toString(), code));
          }
        }
      }
    }
    assertThat(SOURCES).hasSizeGreaterThan(300);
  }

  @Test
  void eachClassNameIsUsedOnce() {
    assertThat(SOURCES.stream().map(Source::name).filter(name -> !name.equals("package-info.java")))
        .doesNotHaveDuplicates();
  }

  @Test
  void everyPackageSaysWhatItIsFor() {
    Set<String> undescribed = new TreeSet<>();
    SOURCES.forEach(source -> undescribed.add(source.packageName));
    SOURCES.stream()
        .filter(source -> source.name.equals("package-info.java"))
        .forEach(source -> undescribed.remove(source.packageName));
    assertThat(undescribed).isEmpty();
  }

  /** A package and one inside it are two packages. */
  @Test
  void noPackagesFormACycle() {
    Map<String, Set<String>> uses = new TreeMap<>();
    for (Source source : SOURCES) {
      uses.computeIfAbsent(source.packageName, _ -> new TreeSet<>()).addAll(packagesUsedBy(source));
    }
    assertThat(uses.get("dev.weft.internal.group")).contains("dev.weft.internal.failure");
    for (String start : uses.keySet()) {
      Set<String> reached = new HashSet<>();
      follow(start, uses, reached);
      assertThat(reached)
          .as("what %s uses, through %s", start, uses.get(start))
          .doesNotContain(start);
    }
  }

  private static Set<String> packagesUsedBy(Source source) {
    String body = source.code.replaceAll("(?m)^import (?!static).*", "");
    Set<String> used = new HashSet<>();
    for (Matcher type = TYPE.matcher(source.code); type.find(); ) {
      // An import that serves only a comment is no use.
      if (Pattern.compile("\\b" + type.group(2) + "\\b").matcher(body).find()) {
        used.add(type.group(1));
      }
    }
    used.remove(source.packageName);
    return used;
  }

  private static void follow(String from, Map<String, Set<String>> uses, Set<String> reached) {
    for (String next : uses.getOrDefault(from, Set.of())) {
      if (reached.add(next)) {
        follow(next, uses, reached);
      }
    }
  }
}
