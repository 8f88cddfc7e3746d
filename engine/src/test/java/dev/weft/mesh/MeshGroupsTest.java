package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import dev.weft.topology.Topology;
import java.lang.reflect.Proxy;
import java.util.List;
import org.junit.jupiter.api.Test;

class MeshGroupsTest {
  private static List<Integer> members(DeviceMesh mesh, Group world, String... axes) {
    try (Group group = mesh.group(world, axes)) {
      assertThat(group.allReduce(1L << world.rank(), ReduceOp.SUM))
          .isEqualTo(group.worldRanks().stream().mapToLong(rank -> 1L << rank).sum());
      return group.worldRanks();
    }
  }

  @Test
  void groupsHoldTheRanksAlongTheirAxesInTheOrderNamed() {
    List<List<List<Integer>>> groups =
        LocalRanks.of(6)
            .call(
                world -> {
                  DeviceMesh mesh = DeviceMesh.of(world, MeshShape.parse("data=-1,seq=1,model=3"));
                  return List.of(
                      members(mesh, world, "data"),
                      members(mesh, world, "seq"),
                      members(mesh, world, "model"),
                      members(mesh, world, "model", "data"));
                });

    assertThat(groups.get(4))
        .containsExactly(List.of(1, 4), List.of(4), List.of(3, 4, 5), List.of(0, 3, 1, 4, 2, 5));
  }

  @Test
  void aGroupsRanksFollowTheLayoutsRing() {
    DeviceMesh ring = DeviceMesh.of(Topology.named("v5e:2x2"), MeshShape.parse("model=4"));

    assertThat(LocalRanks.of(4).call(world -> members(ring, world, "model")))
        .containsOnly(List.of(0, 1, 3, 2));
  }

  @Test
  void badRequestsThrowOnEveryRankAndLeaveTheWorldUsable() {
    LocalRanks.of(2)
        .run(
            world -> {
              DeviceMesh mesh = DeviceMesh.of(world, MeshShape.parse("data=2,model=1"));
              DeviceMesh larger = DeviceMesh.of(Topology.named("gpu:1x4"), MeshShape.of(4));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> mesh.group(world, world.rank() == 0 ? "data" : "model"))
                  .withMessageContaining("rank 0 asked for [data]")
                  .withMessageContaining("rank 1 asked for [model]");
              assertThatIllegalArgumentException().isThrownBy(() -> mesh.group(world));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> mesh.group(world, "data", "data"));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> larger.group(world, "axis0"))
                  .withMessageContaining("4 devices, but the group has 2");
              assertThat(members(mesh, world, "data")).containsExactly(0, 1);
            });
  }

  @Test
  void innerAxesStayInsideAHostHoweverRanksWereDealt() {
    Group roundRobin = onHosts(0, 1, 0, 1, 0, 1, 0, 1);
    DeviceMesh mesh = DeviceMesh.of(roundRobin, MeshShape.parse("data=-1,model=2"));

    assertThat(mesh.deviceIds()).containsExactly(0, 2, 4, 6, 1, 3, 5, 7);
    assertThat(mesh.coordinates(1)).containsExactly(2, 0);
    assertThat(mesh.hops().getLast().crossings()).isZero();
    assertThat(
            DeviceMesh.of(roundRobin, MeshShape.hybrid(MeshShape.of(2, 2), MeshShape.of(1, 2)))
                .deviceIds())
        .containsExactly(0, 2, 1, 3, 4, 6, 5, 7);
  }

  @Test
  void hostsOfUnequalSizeTakeAPlainShape() {
    Group uneven = onHosts(0, 1, 1, 0, 1, 1);

    assertThat(DeviceMesh.of(uneven, MeshShape.of(-1, 2)).deviceIds())
        .containsExactly(0, 3, 1, 2, 4, 5);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeviceMesh.of(uneven, MeshShape.of(-1, 4)))
        .withMessageEndingWith("A shape that works: 3,2");
  }

  /** A group that can only say where its ranks are. */
  private static Group onHosts(Integer... hosts) {
    return (Group)
        Proxy.newProxyInstance(
            Group.class.getClassLoader(),
            new Class<?>[] {Group.class},
            (proxy, method, arguments) -> {
              assertThat(method.getName()).isEqualTo("hosts");
              return List.of(hosts);
            });
  }
}
