package dev.weft.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.internal.os.Linux.Call;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What one node can show. scripts/test-numa checks where pages go on two. */
@EnabledOnOs(OS.LINUX)
class NumaNodesTest {
  private static final int DEFAULT = 0;
  private static final int PREFERRED = 1;
  private static final int OF_ADDRESS = 2;

  @TempDir Path root;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0-1,70 | 2      | 0
          0-1,70 | 1-3,9  | 0
          0-1,70 | 4,130  | 70
          0-1,70 | 3-4    | -1
          0-1,70 | 0-130  | -1
          0-1,70 | 200    | -1
          0-1,70 | ''     | -1
          0      | 2      | -1
          ''     | 2      | -1
          """)
  void aThreadHasANodeIfAllItsCoresAreInOneOfSeveral(String online, String allowed, int expected)
      throws IOException {
    write("sys/devices/system/node/online", online);
    write("sys/devices/system/node/node0/cpulist", "0-3,8-11");
    write("sys/devices/system/node/node1/cpulist", "");
    write("sys/devices/system/node/node70/cpulist", "4-7,130");
    write("proc/thread-self/status", "Cpus_allowed:\tff\nCpus_allowed_list:\t" + allowed);
    assertThat(new NumaNodes(root.toString()).ownNode()).isEqualTo(expected);
  }

  @Test
  void aPreferenceHoldsForEveryMappingOfItsPagesAndARefusedOneIsIgnored() {
    long bytes = 3 * Pages.BYTES;
    try (MemoryFile file = MemoryFile.create()) {
      file.grow(bytes);
      long owners = Pages.map(file, 0, bytes);
      long peers = Pages.map(file, 0, bytes);
      try {
        assumeTrue(policyAt(0) == DEFAULT, "memory policies are refused, or this JVM has one");
        String usable =
            KernelFiles.field(KernelFiles.text("/proc/self/status"), "Mems_allowed_list:");
        NumaNodes.prefer(Integer.parseInt(usable.split("\\D", -1)[0]), owners, Pages.BYTES);
        NumaNodes.prefer(1000, owners + Pages.BYTES, Pages.BYTES);
        file.reserve(0, bytes);
        assertThat(policyAt(peers)).isEqualTo(PREFERRED);
        assertThat(policyAt(peers + Pages.BYTES)).isEqualTo(DEFAULT);
      } finally {
        Pages.unmap(owners, bytes);
        Pages.unmap(peers, bytes);
      }
    }
  }

  /** The policy at an address, or for 0 that of this thread. Negative if the kernel refuses. */
  private static long policyAt(long address) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mode = arena.allocate(JAVA_INT);
      int flags = address == 0 ? 0 : OF_ADDRESS;
      long result = Linux.call(Call.GET_MEMPOLICY, mode.address(), 0, 0, address, flags, 0);
      return result < 0 ? result : mode.get(JAVA_INT, 0);
    }
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text + "\n");
  }
}
