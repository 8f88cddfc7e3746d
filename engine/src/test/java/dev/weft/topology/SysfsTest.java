package dev.weft.topology;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.topology.Topology.NumaNode;
import dev.weft.topology.Topology.RdmaDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SysfsTest {
  @TempDir Path root;

  private void write(String file, String line) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), line + "\n");
  }

  @Test
  void readsNumaNodesInNumericOrder() throws IOException {
    write("devices/system/node/node10/meminfo", "Node 10 MemTotal:       2048 kB");
    write("devices/system/node/node2/meminfo", "Node 2 MemTotal: 4 kB\nNode 2 MemFree: 1 kB");
    write("devices/system/node/node2/cpulist", "0-3,8");
    write("devices/system/node/online", "2,10");

    assertThat(new Sysfs(root).numaNodes())
        .containsExactly(new NumaNode(2, "0-3,8", 4096), new NumaNode(10, "", 2 << 20));
  }

  @Test
  void readsCardsAndSoftwareDevices() throws IOException {
    write("bus/pci/devices/0000:3c:00.0/numa_node", "1");
    write("class/infiniband/mlx5_0/ports/1/state", "5: ACTIVE_DEFER");
    write("class/infiniband/mlx5_0/ports/2/state", "4: ACTIVE");
    write("class/infiniband/rxe0/ports/1/state", "1: DOWN");
    Files.createSymbolicLink(
        root.resolve("class/infiniband/mlx5_0/device"),
        root.resolve("bus/pci/devices/0000:3c:00.0"));

    assertThat(new Sysfs(root).rdmaDevices())
        .containsExactly(
            new RdmaDevice("mlx5_0", Optional.of("0000:3c:00.0"), OptionalInt.of(1), List.of(2)),
            new RdmaDevice("rxe0", Optional.empty(), OptionalInt.empty(), List.of()));
  }

  @Test
  void whatIsHiddenOrUnknownIsLeftOut() throws IOException {
    write("bus/pci/devices/0000:3c:00.0/numa_node", "-1");

    assertThat(new Sysfs(root).numaNodes()).isEmpty();
    assertThat(new Sysfs(root).rdmaDevices()).isEmpty();
    assertThat(new Sysfs(root).numaNodeOf("0000:3c:00.0")).isEmpty();
  }
}
