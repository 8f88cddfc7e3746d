package dev.weft.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.os.ControlGroups.CpuQuota;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Limits in made-up trees, as hosts and containers see them. */
class ControlGroupsTest {
  private static final long NONE = 9223372036854771712L;

  @TempDir Path root;

  @Test
  void theTightestGroupDecidesAndCachedFilesCountAsRoom() throws IOException {
    process("0::/job/step/task", mount("/", "/cg", "cgroup2", "rw"));
    memory2("cg/job", "1000", "anon 300\nfile 600\nshmem 100");
    memory2("cg/job/step", "max", "anon 300");
    memory2("cg/job/step/task", "900", "file 500\nanon_thp 77\nanon 100\nshmem 0");
    assertThat(groups().memoryRoom()).isEqualTo(600);
  }

  @Test
  void aContainerSeesItsLimitAtTheRoot() throws IOException {
    process("0::/", mount("/", "/cg", "cgroup2", "rw"));
    memory2("cg", "500", "anon 600");
    assertThat(groups().memoryRoom()).isZero();
  }

  @Test
  void slurmsNestedLimitIsSeenOnAHostWithBothVersions() throws IOException {
    process(
        "5:cpuset:/\n4:memory:/slurm/job_7/step_0\n0::/",
        mount("/", "/cg/unified", "cgroup2", "rw"),
        mount("/", "/cg/cpuset", "cgroup", "rw,cpuset"),
        mount("/", "/cg/memory", "cgroup", "rw,memory"));
    memory1("cg/memory", NONE, NONE, 9000);
    memory1("cg/memory/slurm", NONE, NONE, 8000);
    memory1("cg/memory/slurm/job_7", 4096, 4096, 1000);
    memory1("cg/memory/slurm/job_7/step_0", NONE, 4096, 10);
    assertThat(groups().memoryRoom()).isEqualTo(4096 - 1000 - 1);
  }

  @Test
  void aContainerHasOnlyItsBranchMountedOverTheHostsTree() throws IOException {
    process(
        "4:memory:/machine/a\\x2db c/inner",
        mount("/", "/cg", "cgroup", "rw,memory"),
        mount("/machine/a\\134x2db\\040c", "/cg", "cgroup", "rw,memory"));
    memory1("cg", 4096, 4096, 100);
    memory1("cg/inner", 2048, 2048, 50);
    assertThat(groups().memoryRoom()).isEqualTo(2048 - 50 - 1);
  }

  @Test
  void aPodsLimitCountsThoughItsContainerCannotSeeThePod() throws IOException {
    process("4:memory:/pods/p/c", mount("/pods/p/c", "/cg", "cgroup", "rw,memory"));
    memory1("cg", NONE, 4096, 100);
    assertThat(groups().memoryRoom()).isEqualTo(4096 - 100 - 1);
  }

  @Test
  void aLimitThatChildrenDoNotInheritIsIgnored() throws IOException {
    process("4:memory:/job/step", mount("/", "/cg", "cgroup", "rw,memory"));
    memory1("cg/job", 1024, 1024, 0);
    write("cg/job/memory.use_hierarchy", "0");
    memory1("cg/job/step", 4096, 4096, 0);
    assertThat(groups().memoryRoom()).isEqualTo(4096 - 1);
  }

  @Test
  void aSandboxThatGivesOnlyTheTopLimitIsBelieved() throws IOException {
    process("4:memory:/../elsewhere", mount("/", "/cg", "cgroup", "rw,memory"));
    write("cg/memory.limit_in_bytes", "4096");
    write("elsewhere/memory.limit_in_bytes", "1");
    assertThat(groups().memoryRoom()).isEqualTo(4096);
  }

  @Test
  void theMountThatShowsMostIsFoundInALongTable() throws IOException {
    process(
        "0::/job/step",
        mount("/job/step", "/own", "cgroup2", "rw"),
        mount("/", "/volume", "ext4", "rw").repeat(5000),
        mount("/", "/cg", "cgroup2", "rw"));
    memory2("cg/job", "1000", "");
    assertThat(groups().memoryRoom()).isEqualTo(1000);
  }

  @Test
  void withoutControlGroupsThereIsNoLimit() {
    assertThat(groups().memoryRoom()).isEqualTo(Long.MAX_VALUE);
    assertThat(groups().cpuQuotas()).isEmpty();
  }

  @Test
  void everyQuotaOfVersion2IsFound() throws IOException {
    process("0::/pod/box/task", mount("/", "/cg", "cgroup2", "rw"));
    write("cg/pod/cpu.max", "400000 100000");
    write("cg/pod/box/cpu.max", "max 100000");
    write("cg/pod/box/task/cpu.max", "75000 50000");
    assertThat(groups().cpuQuotas())
        .map(CpuQuota::microseconds)
        .containsExactly(1_500_000L, 4_000_000L);
  }

  @Test
  void everyQuotaOfVersion1IsFound() throws IOException {
    process(
        "5:cpuset:/other\n3:cpu,cpuacct:/job/step",
        mount("/", "/cg/cpuset", "cgroup", "rw,cpuset"),
        mount("/", "/cg/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"));
    write("cg/cpu,cpuacct/job/cpu.cfs_quota_us", "50000");
    write("cg/cpu,cpuacct/job/cpu.cfs_period_us", "100000");
    write("cg/cpu,cpuacct/job/step/cpu.cfs_quota_us", "-1");
    write("cg/cpu,cpuacct/job/step/cpu.cfs_period_us", "100000");
    assertThat(groups().cpuQuotas()).map(CpuQuota::microseconds).containsExactly(500_000L);
  }

  @Test
  void aGroupIsKnownByItsFolderAndNotByItsPath() throws IOException {
    write("cg/one/cpu.max", "200000 100000");
    write("cg/two/cpu.max", "200000 100000");
    process("0::/one", mount("/", "/cg", "cgroup2", "rw"));
    List<CpuQuota> fromTheHost = groups().cpuQuotas();

    process("0::/", mount("/", "/inside", "cgroup2", "rw"));
    Files.createSymbolicLink(root.resolve("inside"), root.resolve("cg/one"));
    assertThat(groups().cpuQuotas()).hasSize(1).isEqualTo(fromTheHost);
    Files.delete(root.resolve("inside"));
    Files.createSymbolicLink(root.resolve("inside"), root.resolve("cg/two"));
    assertThat(groups().cpuQuotas()).hasSize(1).isNotEqualTo(fromTheHost);
  }

  private ControlGroups groups() {
    return new ControlGroups(root.toString());
  }

  private void process(String groups, String... mounts) throws IOException {
    write("proc/self/cgroup", groups);
    write("proc/self/mountinfo", String.join("", mounts).strip());
  }

  private static String mount(String top, String point, String type, String options) {
    return "40 36 0:36 %s %s rw,relatime shared:9 - %s none %s\n"
        .formatted(top, point, type, options);
  }

  private void memory2(String folder, String limit, String use) throws IOException {
    write(folder + "/memory.max", limit);
    write(folder + "/memory.stat", use);
  }

  /** The group also holds one byte of shared memory. */
  private void memory1(String folder, long limit, long inherited, long held) throws IOException {
    write(folder + "/memory.limit_in_bytes", Long.toString(limit));
    write(
        folder + "/memory.stat",
        "rss 7\nhierarchical_memory_limit %s\ntotal_cache 500\ntotal_rss %s\ntotal_shmem 1"
            .formatted(inherited, held));
  }

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text + "\n");
  }
}
