package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.launcher.JavaModuleOptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the manual's Scala program with scalac, and runs it. */
class ScalaTest {
  @TempDir private static Path folder;
  private static ChildJvm program;

  @BeforeAll
  static void compile() throws Exception {
    String page = Files.readString(Path.of("../../docs/spark.md"));
    int start = page.indexOf("```scala") + "```scala".length();
    Path source = folder.resolve("Mean.scala");
    Files.writeString(source, page.substring(start, page.indexOf("```", start)));
    ChildJvm.of(
            scala.tools.nsc.Main.class,
            "-usejavacp",
            "-Werror",
            "-d",
            folder.toString(),
            source.toString())
        .run()
        .succeeded();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      program =
          ChildJvm.of(loader.loadClass("Mean"))
              .classPath(folder + ":" + System.getProperty("java.class.path"))
              .flags(JavaModuleOptions.defaultModuleOptionArray())
              .flags(
                  "-Dspark.master=local[2]",
                  "-Dspark.driver.host=127.0.0.1",
                  "-Dspark.ui.enabled=false");
    }
  }

  @Test
  void itRunsOnAnRddAndADataset() {
    assertThat(program.run().succeeded().lines()).contains("[50.5, 50.5]", "[100, 100]");
  }

  @Test
  void aDriverOnJdk17SaysWhatItNeeds() throws Exception {
    Path jdks = Path.of("/usr/lib/jvm");
    assumeTrue(Files.isDirectory(jdks), "there is no " + jdks);
    Optional<Path> old;
    try (Stream<Path> all = Files.list(jdks)) {
      old = all.filter(jdk -> jdk.getFileName().toString().startsWith("java-17-")).findFirst();
    }
    assumeTrue(old.isPresent(), "JDK 17 is not installed");
    ProcessBuilder builder = program.builder();
    builder.command().set(0, old.get().resolve("bin/java").toString());
    assertThat(ChildProcess.run(builder).errors())
        .contains("the Spark driver runs on JDK 17", "needs JDK 22 or newer", "JAVA_HOME");
  }
}
