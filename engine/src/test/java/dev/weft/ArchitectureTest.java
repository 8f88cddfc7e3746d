package dev.weft;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Imports point down one list of layers, and the module exports the API alone. */
class ArchitectureTest {
  private static final Path SOURCES = Path.of("src/main/java");

  /** From the top. The empty name is the API, with the service that loads the runtime. */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of("testing", "doctor"),
          List.of("mesh"),
          List.of("topology"),
          List.of("runtime"),
          List.of("collective"),
          List.of("transport"),
          List.of("bootstrap"),
          List.of("recorder"),
          List.of("cuda"),
          List.of("memory", "kernel"),
          List.of("os", "settings", "json"),
          List.of("", "spi"),
          List.of("bindings"));

  private static final JavaClasses ENGINE =
      new ClassFileImporter().importPackages("dev.weft").that(new IsEngineClass());

  private static final class IsEngineClass extends DescribedPredicate<JavaClass> {
    IsEngineClass() {
      super("in the engine's sources");
    }

    @Override
    public boolean test(JavaClass type) {
      String outermost = type.getName().replaceFirst("\\$.*", "");
      return Files.exists(SOURCES.resolve(outermost.replace('.', '/') + ".java"));
    }
  }

  @Test
  void importsPointDown() {
    List<String> upward =
        ENGINE.stream()
            .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
            .filter(use -> use.getTargetClass().getPackageName().startsWith("dev.weft"))
            .filter(use -> layer(use.getTargetClass()) < layer(use.getOriginClass()))
            .map(use -> use.getDescription())
            .toList();
    assertThat(ENGINE.size()).isGreaterThan(100);
    assertThat(upward).isEmpty();
  }

  @Test
  void eachPartKeepsToItsJob() {
    knowsNothingOf("dev.weft.mesh..", "dev.weft.transport..", "dev.weft.runtime..");
    knowsNothingOf("dev.weft.topology..", "dev.weft.transport..", "dev.weft.runtime..");
    knowsNothingOf("dev.weft.runtime..", "java.nio.channels..", "dev.weft.bindings..");
    knowsNothingOf("dev.weft.collective..", "dev.weft.transport.*..");
    knowsNothingOf("dev.weft.transport..", "dev.weft.kernel..");
    knowsNothingOf("dev.weft.recorder..", "dev.weft.cuda..");
  }

  @Test
  void onlyKernelsUseTheIncubator() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.weft.kernel..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("jdk.incubator..")
        .check(ENGINE);
  }

  @Test
  void onlyTheApiIsExported() throws IOException {
    String descriptor = Files.readString(SOURCES.resolve("module-info.java"));
    assertThat(Pattern.compile("exports ([\\w.]+);").matcher(descriptor).results())
        .extracting(match -> match.group(1))
        .contains("dev.weft")
        .isSubsetOf(
            "dev.weft", "dev.weft.cuda", "dev.weft.mesh", "dev.weft.testing", "dev.weft.topology");
  }

  private static void knowsNothingOf(String part, String... others) {
    noClasses()
        .that()
        .resideInAPackage(part)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(others)
        .check(ENGINE);
  }

  private static int layer(JavaClass type) {
    String part = type.getPackageName().replaceFirst("^dev\\.weft\\.?([^.]*).*", "$1");
    for (int layer = 0; layer < LAYERS.size(); layer++) {
      if (LAYERS.get(layer).contains(part)) {
        return layer;
      }
    }
    throw new AssertionError(type.getName() + " is in no layer; add its package to the list");
  }
}
