package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.topology.Device;
import dev.weft.topology.Topology;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class MeshPropertiesTest {
  private static final int[] EXTENTS = {1, 2, 2, 3, 4, 4, 4, 5, 7, 8, 10, 12, 16};
  private static final List<String> FLAT = List.of("v2", "v3", "v5e", "v6e", "gpu", "cpu");
  private static final List<String> SOLID = List.of("v4", "v5p", "tpu7x");

  @Property(tries = 300, seed = "7")
  void everyDeviceAppearsOnceAndFewestHopsIsNeverWorse(@ForAll long seed) {
    Random random = new Random(seed);
    String name = randomName(random);
    int slices = name.contains("pu:") ? 1 : 1 + random.nextInt(3);
    List<Device> devices = new ArrayList<>(Topology.named(name, slices).devices());
    int granules =
        name.contains("pu:") ? devices.getLast().processIndex().orElseThrow() + 1 : slices;
    if (random.nextBoolean()) {
      Collections.shuffle(devices, random);
    }
    Topology topology = Topology.of(devices);
    int axes = 1 + random.nextInt(4);
    MeshShape shape =
        MeshShape.hybrid(
            randomShape(devices.size() / granules, axes, random),
            randomShape(granules, axes, random));

    DeviceMesh reference = DeviceMesh.of(topology, shape);
    DeviceMesh tight = DeviceMesh.of(topology, shape, Layout.FEWEST_HOPS);

    MeshChecks.assertEveryDeviceOnce(reference, topology);
    MeshChecks.assertEveryDeviceOnce(tight, topology);
    MeshChecks.assertNeverWorse(tight, reference);
  }

  @Property(tries = 300, seed = "11")
  void aRefusalNamesAShapeThatWorks(
      @ForAll long seed, @ForAll @Size(max = 4) List<@IntRange(min = -2, max = 12) Integer> sizes) {
    Random random = new Random(seed);
    String name = randomName(random);
    Topology topology = Topology.named(name, name.contains("pu:") ? 1 : 1 + random.nextInt(3));
    DeviceMesh mesh;
    try {
      mesh = DeviceMesh.of(topology, MeshShape.of(sizes.stream().mapToInt(size -> size).toArray()));
    } catch (IllegalArgumentException refusal) {
      mesh = DeviceMesh.of(topology, MeshChecks.advisedShape(refusal).orElseThrow(() -> refusal));
    }
    MeshChecks.assertEveryDeviceOnce(mesh, topology);
  }

  @Property(tries = 60, seed = "13")
  void oneRingOverABoxOfEvenSizeFollowsTheLinks(
      @ForAll @IntRange(min = 1, max = 4) int halfX,
      @ForAll @IntRange(min = 2, max = 7) int y,
      @ForAll @IntRange(min = 1, max = 7) int z) {
    Topology box = Topology.named("v4:" + y + "x" + (2 * halfX) + "x" + z);
    AxisHops ring = DeviceMesh.of(box, MeshShape.of(-1), Layout.FEWEST_HOPS).hops().getFirst();
    assertThat(ring.longestStep()).isEqualTo(1);
    assertThat(ring.totalHops()).isEqualTo(box.devices().size());
  }

  private static String randomName(Random random) {
    List<String> families = random.nextBoolean() ? FLAT : SOLID;
    String name =
        families.get(random.nextInt(families.size())) + ":" + extent(random) + "x" + extent(random);
    return families.equals(FLAT) ? name : name + "x" + EXTENTS[random.nextInt(7)];
  }

  private static int extent(Random random) {
    return EXTENTS[random.nextInt(EXTENTS.length)];
  }

  /** Deals the prime factors of a count to the axes, and sometimes leaves one to be inferred. */
  private static MeshShape randomShape(int count, int axes, Random random) {
    int[] sizes = new int[axes];
    Arrays.fill(sizes, 1);
    for (int prime = 2; count > 1; prime++) {
      for (; count % prime == 0; count /= prime) {
        sizes[random.nextInt(axes)] *= prime;
      }
    }
    if (random.nextBoolean()) {
      sizes[random.nextInt(axes)] = -1;
    }
    return MeshShape.of(sizes);
  }
}
