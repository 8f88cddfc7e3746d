package dev.weft.internal.transport.emulated;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.WorkCompletion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The emulation must refuse what hardware would, or tests on it prove nothing. */
final class EmulatedNetworkTest {
  private static final class End {
    final MemorySegment memory = Arena.ofAuto().allocate(16_384);
    final Fabric.Device device;
    final Fabric.Key key;
    final Fabric.QueuePair queuePair;

    End(EmulatedNetwork network, int rank) {
      device = network.fabricOf(rank).open("card");
      key = device.register(memory, device.isReliable());
      queuePair = device.createQueuePair(device.isReliable(), 2);
    }

    void send(int bytes) {
      queuePair.postSend(0, memory.address(), bytes, key.local());
    }

    void receive(int bytes) {
      queuePair.postReceive(0, memory.address(), bytes, key.local());
    }

    void write(End to, long offset) {
      long target = to.memory.address() + offset;
      queuePair.postWrite(0, memory.address(), 8, key.local(), target, to.key.remote());
    }

    List<Integer> statuses() {
      List<Integer> statuses = new ArrayList<>();
      for (WorkCompletion completion = new WorkCompletion(); queuePair.poll(completion); ) {
        statuses.add(completion.status());
      }
      return statuses;
    }
  }

  private record Pair(EmulatedNetwork network, End near, End far) {
    static Pair connect(boolean reliable) {
      EmulatedNetwork network = new EmulatedNetwork(reliable).addSwitch(2, "card");
      Pair pair = new Pair(network, new End(network, 0), new End(network, 1));
      pair.near.queuePair.connect(pair.far.queuePair.endpoint());
      pair.far.queuePair.connect(pair.near.queuePair.endpoint());
      return pair;
    }
  }

  @Test
  void unreliableDevicesRefuseWhatThunderboltLacks() {
    Pair pair = Pair.connect(false);
    End near = pair.near;
    assertThatThrownBy(() -> near.send(4096)).hasMessageContaining("before its receive");
    assertThatThrownBy(() -> near.write(pair.far, 0)).hasMessageContaining("no remote writes");
    assertThatThrownBy(() -> near.receive(8193)).hasMessageContaining("overflowed");
    assertThatThrownBy(() -> near.device.createQueuePair(true, 1)).hasMessageContaining("no RC");
    assertThatThrownBy(() -> near.device.createQueuePair(false, 4096))
        .hasMessageContaining("depth");
    assertThatThrownBy(() -> near.device.register(near.memory, true))
        .hasMessageContaining("no remote access");
    for (int count = 1; count < 10; count++) {
      near.device.createQueuePair(false, 1);
    }
    assertThatThrownBy(() -> near.device.createQueuePair(false, 1))
        .hasMessageContaining("no queue pair left");
    assertThat(pair.network.violations()).hasSize(7);
  }

  @Test
  void anUnreliableReceiveOfAnotherLengthFails() {
    for (int bytes : new int[] {100, 8192}) {
      Pair pair = Pair.connect(false);
      pair.far.receive(bytes);
      pair.near.send(4096);
      assertThat(pair.far.statuses()).containsExactly(WorkCompletion.LENGTH_ERROR);
    }
  }

  @Test
  void aDroppedUnreliableMessageSucceedsAndTheNextTakesItsPlace() {
    Pair pair = Pair.connect(false);
    pair.network.faults().dropMessage(0, 1, 0);
    for (int count = 0; count < 2; count++) {
      pair.far.receive(8);
      pair.near.send(8);
    }
    assertThat(pair.near.statuses())
        .containsExactly(WorkCompletion.SUCCESS, WorkCompletion.SUCCESS);
    assertThat(pair.far.statuses()).containsExactly(WorkCompletion.SUCCESS);
  }

  @Test
  void aReliableSendWaitsForItsReceiveAndReadsItsSourceLate() {
    Pair pair = Pair.connect(true);
    pair.near.send(8);
    assertThat(pair.near.statuses()).isEmpty();
    pair.near.memory.set(JAVA_BYTE, 0, (byte) 7);
    pair.far.receive(100);
    assertThat(pair.far.statuses()).containsExactly(WorkCompletion.SUCCESS);
    assertThat(pair.far.memory.get(JAVA_BYTE, 0)).isEqualTo((byte) 7);
  }

  @Test
  void aWriteOutsideItsRegionFailsAndFlushesTheRest() {
    Pair pair = Pair.connect(true);
    pair.near.write(pair.far, 16_380);
    pair.near.write(pair.far, 0);
    assertThat(pair.near.statuses())
        .containsExactly(WorkCompletion.REMOTE_ACCESS_ERROR, WorkCompletion.FLUSHED);
  }
}
