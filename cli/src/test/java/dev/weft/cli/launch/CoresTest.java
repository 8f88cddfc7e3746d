package dev.weft.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The division of made-up machines. */
class CoresTest {
  @TempDir Path root;

  @Test
  void ranksGetWholeCoresThenThreadsThenNothing() throws IOException {
    machine("0-7", 4, 2);
    assertThat(shares(2)).containsExactly("0,4,1,5", "2,6,3,7");
    assertThat(shares(3)).containsExactly("0,4", "1,5", "2,6");
    assertThat(shares(5)).containsExactly("0", "4", "1", "2", "3");
    assertThat(shares(9)).isEmpty();
  }

  @Test
  void socketsThatAlternateAreNotMixed() throws IOException {
    machine("0-15", 8, 2, "0,2,4,6,8,10,12,14", "1,3,5,7,9,11,13,15");
    assertThat(shares(2)).containsExactly("0,8,2,10,4,12,6,14", "1,9,3,11,5,13,7,15");
    assertThat(shares(4)).containsExactly("0,8,2,10", "4,12,6,14", "1,9,3,11", "5,13,7,15");
    assertThat(shares(6)).containsExactly("0,8", "2,10", "4,12", "1,9", "3,11", "5,13");
  }

  @Test
  void aShareCrossesNodesOnlyIfItWouldLoseMoreThanAQuarter() throws IOException {
    machine("0-23", 24, 1, "0-11", "12-23");
    assertThat(shares(3)).containsExactly("0,1,2,3,4,5", "6,7,8,9,10,11", "12,13,14,15,16,17");
    assertThat(CpuLayout.parseList(shares(1).getFirst())).hasSize(24);
  }

  @Test
  void fewRanksGetSeveralWholeNodesInTheOrderOfTheirNumbers() throws IOException {
    machine("0-7", 8, 1, "0,4", "1,5", "", "", "", "", "", "", "", "2,6", "3,7");
    assertThat(shares(2)).containsExactly("0,4,1,5", "2,6,3,7");
  }

  @Test
  void onlyAllowedCpusAreDealt() throws IOException {
    machine("1-5,9", 8, 2, "0-3,8-11", "4-7,12-15");
    assertThat(shares(2)).containsExactly("1,9,2", "4,5");
    assertThat(shares(6)).containsExactly("1", "9", "2", "3", "4", "5");
  }

  @Test
  void aRankWithThreadsKeepsToOneCore() throws IOException {
    machine("0-7", 2, 4);
    assertThat(shares(3)).containsExactly("0,2", "4,6", "1,3");
  }

  @Test
  void withoutSysEveryCpuIsACore() throws IOException {
    machine("0-2,8,10-11", 0, 0);
    assertThat(shares(2)).containsExactly("0,1,2", "8,10,11");
  }

  private List<String> shares(int ranks) throws IOException {
    return Cores.divideNodes(CpuLayout.read(root), ranks);
  }

  /** CPU n is a thread of core n modulo the number of cores, as on x86. */
  private void machine(String allowed, int cores, int threads, String... nodes) throws IOException {
    write("proc/self/status", "Cpus_allowed:\tffff\nCpus_allowed_list:\t" + allowed);
    for (int cpu = 0; cpu < cores * threads; cpu++) {
      StringBuilder siblings = new StringBuilder().append(cpu % cores);
      for (int thread = 1; thread < threads; thread++) {
        siblings.append(',').append((cpu % cores) + thread * cores);
      }
      write("sys/devices/system/cpu/cpu" + cpu + "/topology/thread_siblings_list", siblings);
    }
    for (int node = 0; node < nodes.length; node++) {
      write("sys/devices/system/node/node" + node + "/cpulist", nodes[node]);
      write("sys/devices/system/node/online", "0-" + node);
    }
  }

  private void write(String file, CharSequence line) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), line + "\n");
  }
}
