package dev.weft.internal.memory;

import static dev.weft.internal.transport.Traffic.heap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.internal.os.Pages;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("system")
@EnabledOnOs(OS.LINUX)
class ArenaProcessTest {
  private static final String SMALL_TMPFS =
      "unshare -rm sh -c 'mount -t tmpfs -o size=3m tmpfs /dev/shm && exec \"$@\"' sh";

  @ParameterizedTest
  @ValueSource(strings = {"with-memfd", "without-memfd"})
  void aKilledOwnerLeavesNothingButWhatPeersHaveMapped(String kernel) throws Exception {
    assumeTrue(kernel.equals("with-memfd") || Files.isWritable(Path.of("/dev/shm")));
    Process owner =
        ChildJvm.of(ArenaProgram.class, "hold", kernel)
            .builder()
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try {
      String line =
          owner
              .inputReader(StandardCharsets.UTF_8)
              .lines()
              .filter(text -> text.startsWith("holding ") || text.equals("no seccomp"))
              .findFirst()
              .orElseThrow();
      assumeFalse("no seccomp".equals(line), "the kernel has no seccomp");
      String[] words = line.split(" ", -1);
      ProcessId id = new ProcessId(owner.pid(), Long.parseLong(words[1]));
      long handle = Long.parseLong(words[2]);

      Path file = Path.of("/proc/" + id.pid() + "/fd/" + SharedFileHandle.descriptor(handle));
      assertThat(Files.readSymbolicLink(file).toString())
          .contains(kernel.equals("with-memfd") ? "/memfd:" : "/shm/");
      assertThat(Files.getAttribute(file, "unix:nlink")).as("names of the file").isEqualTo(0);
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
          .isEqualTo("rw-------");
      Mapping mapping = Mapping.of(id, handle);

      owner.destroyForcibly().waitFor();
      MemorySegment kept = Pages.at(mapping.address(), ArenaProgram.SMALL);
      assertThat(kept.mismatch(heap(ArenaProgram.SMALL).fill(ArenaProgram.CONTENT))).isEqualTo(-1);
      mapping.unmap();
      assertThatIOException().isThrownBy(() -> Mapping.of(id, handle));
    } finally {
      owner.destroyForcibly();
    }
  }

  @Test
  void anotherUserCannotOpenTheMemory() throws Exception {
    String nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups";
    assumeTrue(run(nobody, List.of("true")).status() == 0, "needs root and setpriv");
    try (Arena arena = SharedArena.open()) {
      int descriptor = SharedFileHandle.descriptor(Region.of(arena.allocate(100)).handle());
      List<String> read =
          List.of("head", "-c0", "/proc/" + ProcessId.SELF.pid() + "/fd/" + descriptor);
      assertThat(run("", read).status()).isZero();
      assertThat(run(nobody, read).output()).contains("Permission denied");
    }
  }

  @Test
  void aSmallDevShmDoesNotMatter() throws Exception {
    assertThat(inSmallTmpfs("with-memfd")).contains("allocated", "intact true, shareable true");
  }

  @Test
  void withoutMemfdASmallDevShmIsAnErrorWithTheBytesNeeded() throws Exception {
    assertThat(inSmallTmpfs("without-memfd"))
        .contains(ArenaProgram.LARGE + " bytes", "no space left", "--shm-size")
        .contains("intact true, shareable false");
  }

  @Test
  void aLimitOnFileSizeIsAnErrorWithTheBytesNeeded() throws Exception {
    List<String> java = ChildJvm.of(ArenaProgram.class, "exhaust", "with-memfd").command();
    assertThat(run("sh -c 'ulimit -f 32768 && exec \"$@\"' sh", java).succeeded())
        .contains(ArenaProgram.LARGE + " bytes", "ulimit -f", "intact true");
  }

  @Test
  void aReservedArenaFreesItsMemoryWhereNoneCanBeShared() {
    String readOnly = SMALL_TMPFS.replace("size=", "ro,size=");
    assumeTrue(run(readOnly, List.of("true")).status() == 0, "needs mount namespaces");
    List<String> java = ChildJvm.of(ArenaProgram.class, "reserve", "without-memfd").command();
    String output = run(readOnly, java).succeeded();
    assumeFalse(output.contains("no seccomp"), "the kernel has no seccomp");
    assertThat(output).contains("shared false", "freed true", "left 0");
  }

  private static String inSmallTmpfs(String kernel) throws Exception {
    assumeTrue(run(SMALL_TMPFS, List.of("true")).status() == 0, "needs mount namespaces");
    String output =
        run(SMALL_TMPFS, ChildJvm.of(ArenaProgram.class, "exhaust", kernel).command()).succeeded();
    assumeFalse(output.contains("no seccomp"), "the kernel has no seccomp");
    return output;
  }

  private static ChildProcess.Outcome run(String wrapper, List<String> command) {
    List<String> line = new ArrayList<>(List.of("sh", "-c", "exec " + wrapper + " \"$@\"", "sh"));
    line.addAll(command);
    ProcessBuilder builder = new ProcessBuilder(line).redirectErrorStream(true);
    builder.environment().put("LC_ALL", "C");
    return ChildProcess.run(builder);
  }
}
