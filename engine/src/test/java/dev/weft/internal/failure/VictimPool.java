package dev.weft.internal.failure;

import dev.weft.testsupport.ChildJvm;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;

/** JVMs that run {@link ExhaustedRank}. One that came through a trial well serves in later ones. */
final class VictimPool implements AutoCloseable {
  /** A JVM, and the seeds of the trials that it has been through. */
  record Victim(PuppetProcess jvm, String collector, List<Long> seeds) {
    @Override
    public String toString() {
      return "a JVM with " + collector + (seeds.isEmpty() ? ", new" : ", after the seeds " + seeds);
    }
  }

  private final Path folder;
  private final String classPath;
  private final List<Victim> idle = new ArrayList<>();

  /** Packs the class path into jars, as a class in a folder takes a descriptor to load. */
  VictimPool(Path folder) {
    this.folder = folder;
    List<String> jars = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      if (entry.endsWith(".jar")) {
        jars.add(entry);
      } else if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) {
        String jar = folder.resolve(jars.size() + ".jar").toString();
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        if (tool.run(System.out, System.err, "-c0Mf", jar, "-C", entry, ".") != 0) {
          throw new AssertionError("could not pack " + entry);
        }
        jars.add(jar);
      }
    }
    classPath = String.join(File.pathSeparator, jars);
  }

  Victim take(String collector, boolean cold) {
    Victim used = takeIdle(collector);
    if (used != null && !cold) {
      return used;
    } else if (used != null) {
      used.jvm.close();
    }
    List<String> command =
        ChildJvm.of(ExhaustedRank.class)
            .collector(collector)
            .classPath(classPath)
            .flags(
                "-Xmx24m",
                "-Xss" + Hog.STACK_BYTES,
                "-Xlog:os+thread=off",
                "-XX:ErrorFile=" + folder.resolve("crash-%p.log"))
            .command();
    // Each further arena of malloc would take address space, of which a victim may have little.
    PuppetProcess jvm = PuppetProcess.start(command, Map.of("MALLOC_ARENA_MAX", "1"));
    return new Victim(jvm, collector, new ArrayList<>());
  }

  private synchronized Victim takeIdle(String collector) {
    Victim found = idle.stream().filter(v -> v.collector.equals(collector)).findAny().orElse(null);
    idle.remove(found);
    return found;
  }

  synchronized void giveBack(Victim victim, long seed) {
    victim.seeds.add(seed);
    victim.jvm.output();
    idle.add(victim);
  }

  @Override
  public synchronized void close() {
    idle.forEach(victim -> victim.jvm.close());
  }
}
