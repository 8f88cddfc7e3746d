package dev.weft;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The engine keeps to the layers that the manual shows, and exports the API alone. */
class ArchitectureTest {
  private static final JavaClasses ENGINE = new ClassFileImporter().importPath("target/classes");

  @Test
  void packagesUseOnlyLowerRowsOfTheManualsTable() throws IOException {
    String page = Files.readString(Path.of("../docs/architecture.md"));
    List<List<String>> rows =
        page.substring(page.indexOf("## Packages"), page.indexOf("## The path of a call"))
            .lines()
            .filter(line -> line.startsWith("| `"))
            .map(line -> matches("(?<=`)[a-z.]+(?=`)", line.split("\\|", -1)[1]))
            .toList();
    List<String> wrong =
        ENGINE.stream()
            .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
            .filter(use -> ENGINE.contain(use.getTargetClass().getName()))
            .filter(use -> !part(use.getTargetClass()).equals(part(use.getOriginClass())))
            .filter(use -> row(use.getTargetClass(), rows) <= row(use.getOriginClass(), rows))
            .map(Dependency::getDescription)
            .toList();
    assertThat(ENGINE.size()).isGreaterThan(100);
    assertThat(wrong).isEmpty();
  }

  @Test
  void eachPartKeepsToItsJob() {
    knowsNothingOf("..mesh..", "..transport..", "..group..");
    knowsNothingOf("..topology..", "..transport..", "..group..");
    knowsNothingOf("..internal.group..", "java.nio.channels..", "dev.weft.bindings..");
    knowsNothingOf("..internal.algorithm..", "..internal.transport.*..", "..internal.jit..");
    knowsNothingOf("..internal.transport..", "..internal.kernel..");
    noClasses()
        .that()
        .haveSimpleName("CallQueue")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..internal.device..", "dev.weft.cuda..")
        .check(ENGINE);
  }

  @Test
  void onlyKernelsUseTheIncubator() {
    noClasses()
        .that()
        .resideOutsideOfPackage("..internal.kernel..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("jdk.incubator..")
        .check(ENGINE);
  }

  @Test
  void allTcpTrafficGoesThroughAByteStream() {
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.(net\\..*|LocalProcessProbe.*)")
        .should()
        .dependOnClassesThat()
        .haveSimpleName("SocketChannel")
        .check(ENGINE);
  }

  /** The JDK's copy is compiled again into every caller, which docs/algorithms.md explains. */
  @Test
  void thePathOfACallCopiesThroughSegmentCopy() {
    Class<?> segment = MemorySegment.class;
    noClasses()
        .that()
        .resideInAnyPackage("..algorithm..", "..kernel..", "..call..", "..transport..")
        .and()
        .resideOutsideOfPackage("..transport.emulated..")
        .should()
        .callMethod(segment, "copy", segment, long.class, segment, long.class, long.class)
        .orShould()
        .callMethod(segment, "copyFrom", segment)
        .check(ENGINE);
  }

  @Test
  void onlyTheApiIsExported() throws IOException {
    String descriptor = Files.readString(Path.of("src/main/java/module-info.java"));
    assertThat(matches("(?<=exports )[\\w.]+(?=;)", descriptor))
        .containsExactlyInAnyOrder(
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

  private static List<String> matches(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(MatchResult::group).toList();
  }

  private static String part(JavaClass type) {
    return type.getPackageName().replaceFirst("^dev\\.weft\\.(?:internal\\.)?([^.]*).*", "$1");
  }

  private static int row(JavaClass type, List<List<String>> rows) {
    for (int row = 0; row < rows.size(); row++) {
      if (rows.get(row).contains(part(type))) {
        return row;
      }
    }
    throw new AssertionError("add the package of " + type.getName() + " to docs/architecture.md");
  }
}
