package dev.weft.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcTest {
  @TempDir Path root;

  @Test
  void theTightestControlGroupDecidesAndCachedFilesCountAsRoom() throws IOException {
    group("job", "1000", "anon 300\nfile 600\nshmem 100\n");
    group("job/step", "max", "anon 300\n");
    group("job/step/task", "900", "file 500\nanon_thp 77\nanon 100\nshmem 0\n");
    assertThat(Proc.roomInControlGroups(root, "/job/step/task")).isEqualTo(600);
  }

  @Test
  void aContainerSeesItsLimitAtTheRoot() throws IOException {
    group("", "500", "anon 600\n");
    assertThat(Proc.roomInControlGroups(root, "/")).isZero();
  }

  @Test
  void theOlderHierarchyGivesItsLimit() throws IOException {
    Path memory = Files.createDirectory(root.resolve("memory"));
    Files.writeString(memory.resolve("memory.limit_in_bytes"), "4096\n");
    assertThat(Proc.roomInControlGroups(root, "")).isEqualTo(4096);
  }

  @Test
  void withoutControlGroupsThereIsNoLimit() {
    assertThat(Proc.roomInControlGroups(root, "/gone")).isEqualTo(Long.MAX_VALUE);
  }

  private void group(String name, String limit, String use) throws IOException {
    Path folder = Files.createDirectories(root.resolve(name));
    Files.writeString(folder.resolve("memory.max"), limit + "\n");
    Files.writeString(folder.resolve("memory.stat"), use);
  }
}
