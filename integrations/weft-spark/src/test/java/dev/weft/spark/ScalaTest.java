package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.launcher.JavaModuleOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the manual's Scala program with scalac, and runs it. */
class ScalaTest {
  @Test
  void theManualsProgramRunsOnAnRddAndADataset(@TempDir Path folder) throws Exception {
    Path source = Files.writeString(folder.resolve("Mean.scala"), programInManual());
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
      String output =
          ChildJvm.of(loader.loadClass("Mean"))
              .classPath(folder + ":" + System.getProperty("java.class.path"))
              .flags(JavaModuleOptions.defaultModuleOptionArray())
              .flags(
                  "-Dspark.master=local[2]",
                  "-Dspark.driver.host=127.0.0.1",
                  "-Dspark.ui.enabled=false")
              .run()
              .succeeded();
      assertThat(output.lines()).contains("[50.5, 50.5]", "[100, 100]");
    }
  }

  private static String programInManual() throws IOException {
    String page = Files.readString(Path.of("../../docs/spark.md"));
    int start = page.indexOf("```scala") + "```scala".length();
    return page.substring(start, page.indexOf("```", start));
  }
}
