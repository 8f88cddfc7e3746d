package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testing.LocalRanks;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the manual's snippets, and runs them one after the other on three ranks. */
@Tag("system")
class TrainersManualTest {
  private static final String PROGRAM =
      """
      import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

      import dev.weft.*;
      import dev.weft.train.*;
      import java.lang.foreign.MemorySegment;
      import java.util.*;

      public class Snippets implements dev.weft.testing.LocalRanks.Task<String> {
        final MemorySegment weights = MemorySegment.ofArray(new float[1]);
        final long seed = 1, step = 0, steps = 2, examples = 3;
        final double meanLoss = 1;
        GradientBuckets.Builder parameters;
        GradientBuckets gradients;
        DistributedSampler sampler;
        Iterator<long[]> stream;
        float saved;

        static void add(MemorySegment to, float value) {
          to.set(JAVA_FLOAT, 0, to.get(JAVA_FLOAT, 0) + value);
        }

        void backward(long[] batch, MemorySegment gradient) {
          add(gradient, 2);
        }

        void backwardAndMark(long[] batch, GradientBuckets gradients) {
          for (String name : List.of("output", "hidden")) {
            backward(batch, gradients.gradient(name));
            gradients.ready(name);
          }
        }

        void update(MemorySegment weights, GradientBuckets gradients) {
          add(weights, gradients.gradient("output").get(JAVA_FLOAT, 0));
        }

        void initialize(MemorySegment hidden, MemorySegment output) {
          add(output, 1);
        }

        void save(MemorySegment hidden, MemorySegment output) {
          saved = output.get(JAVA_FLOAT, 0);
        }

        public String call(Group world) {
          parameters = GradientBuckets.builder(world).add("hidden", 1).add("output", 1);
          sampler = DistributedSampler.of(world, 100, 10, seed);
          stream = Collections.nCopies(world.rank(), new long[2]).iterator();
          try (GradientBuckets _ = gradients = parameters.build()) {
            SNIPPETS
          }
          return String.format(Locale.ROOT, "%.3f %.3f", weights.get(JAVA_FLOAT, 0), saved);
        }
      }
      """;

  @Test
  @SuppressWarnings("unchecked")
  void theSnippetsTrain(@TempDir Path folder) throws Exception {
    List<String> snippets =
        Pattern.compile("(?s)```java\n(.*?)```")
            .matcher(Files.readString(Path.of("../docs/trainers.md")))
            .results()
            .map(snippet -> "{" + snippet.group(1) + "}")
            .toList();
    String program = PROGRAM.replace("SNIPPETS", String.join("\n", snippets));
    String source = Files.writeString(folder.resolve("Snippets.java"), program).toString();
    String classPath = System.getProperty("java.class.path");
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", classPath, source))
        .isZero();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      var constructor = loader.loadClass("Snippets").getConstructor();
      List<String> results =
          LocalRanks.of(3)
              .call(world -> ((LocalRanks.Task<String>) constructor.newInstance()).call(world));
      // Four steps of 2 and one clipped to the root of 1/2; and 1 - 0.01 * (2 + 3.8).
      assertThat(results).containsOnly("8.707 0.942");
    }
  }
}
