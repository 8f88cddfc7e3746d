package dev.weft.internal.transport.verbs.setup;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.VerbsSettings;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.verbs.Endpoint;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import dev.weft.internal.transport.verbs.Port;
import dev.weft.internal.transport.verbs.Ports;
import dev.weft.internal.transport.verbs.Registration;
import dev.weft.internal.transport.verbs.Wiring;
import dev.weft.internal.transport.verbs.WorkCompletion;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Sends a frame each way over every cable at start-up. Rounds are kept in step by the control
 * channel, so a slow rank is never mistaken for a dead cable.
 */
final class CableProbe {
  /** UC may lose a probe, so each round sends another. */
  private static final int ROUNDS = 4;

  private static final int FRAME_BYTES = Fabric.UNIT_BYTES;
  private static final long ID_SEND = 0;
  private static final long ID_RECEIVE = 1;

  /** This rank's end of one cable. */
  private static final class End {
    final int peer;
    final int cable;
    final Port port;
    final Fabric.QueuePair queuePair;
    final long offset;
    boolean heard;
    @Nullable String failure;

    End(int peer, int cable, Port port, Fabric.QueuePair queuePair, long offset) {
      this.peer = peer;
      this.cable = cable;
      this.port = port;
      this.queuePair = queuePair;
      this.offset = offset;
    }
  }

  private record DeadCable(int rank, int peer, int cable) {}

  private final ControlChannel control;
  private final Wiring wiring;
  private final Ports ownPorts;
  private final boolean reliable;
  private final Duration longestFlight;
  private final List<End> ends = new ArrayList<>();
  private final WorkCompletion completion = new WorkCompletion();
  private @Nullable Registration frames;

  CableProbe(
      ControlChannel control,
      Wiring wiring,
      Ports ownPorts,
      boolean reliable,
      Duration longestFlight) {
    this.control = control;
    this.wiring = wiring;
    this.ownPorts = ownPorts;
    this.reliable = reliable;
    this.longestFlight = longestFlight;
  }

  void run() {
    try {
      List<byte[]> endpoints = StartupStep.run(control, this::createEnds);
      for (End end : ends) {
        attempt(end, () -> end.queuePair.connect(endpointFor(end, endpoints.get(end.peer))));
      }
      control.allGather(new byte[0]);
      List<DeadCable> dead = round(0);
      for (int round = 1; round < ROUNDS && !dead.isEmpty(); round++) {
        dead = round(round);
      }
      if (!dead.isEmpty()) {
        throw explain(dead);
      }
    } finally {
      for (End end : ends) {
        end.queuePair.close();
      }
      if (frames != null) {
        frames.release();
      }
    }
  }

  private byte[] createEnds() {
    int count = 0;
    for (int peer = 0; peer < control.size(); peer++) {
      count += probedPorts(peer).size();
    }
    // The first frame is the one that is sent.
    Registration memory = Registration.allocate((count + 1L) * FRAME_BYTES, ownPorts.all(), false);
    frames = memory;
    memory.memory().set(JAVA_LONG, 0, markOf(control.rank()));
    ByteBuffer out = ByteBuffer.allocate(count * (2 * Integer.BYTES + Endpoint.BYTES));
    for (int peer = 0; peer < control.size(); peer++) {
      List<Port> ports = probedPorts(peer);
      for (int cable = 0; cable < ports.size(); cable++) {
        Port port = ports.get(cable);
        Fabric.QueuePair queuePair = port.device().createQueuePair(reliable, ROUNDS);
        End end = new End(peer, cable, port, queuePair, (ends.size() + 1L) * FRAME_BYTES);
        ends.add(end);
        for (int round = 0; round < ROUNDS; round++) {
          queuePair.postReceive(
              ID_RECEIVE, memory.address(end.offset), FRAME_BYTES, memory.localKey(port));
        }
        queuePair.endpoint().write(out.putInt(peer).putInt(cable));
      }
    }
    return out.array();
  }

  /** On a switch, neighbours only: that tests every port without a queue pair for every pair. */
  private List<Port> probedPorts(int peer) {
    int apart = Math.abs(control.rank() - peer);
    boolean probed = wiring.matrix() != null || apart == 1 || apart == control.size() - 1;
    return probed ? ownPorts.named(wiring.devices(control.rank(), peer)) : List.of();
  }

  private Endpoint endpointFor(End end, byte[] peersEnds) {
    ByteBuffer in = ByteBuffer.wrap(peersEnds);
    while (true) {
      int towards = in.getInt();
      int cable = in.getInt();
      Endpoint endpoint = Endpoint.read(in);
      if (towards == control.rank() && cable == end.cable) {
        return endpoint;
      }
    }
  }

  /** Returns the ends, on all ranks, that have heard nothing yet. */
  private List<DeadCable> round(int round) {
    Registration memory = Objects.requireNonNull(frames);
    for (End end : ends) {
      int key = memory.localKey(end.port);
      attempt(end, () -> end.queuePair.postSend(ID_SEND, memory.address(0), FRAME_BYTES, key));
    }
    control.allGather(new byte[0]);
    // Each round waits four times as long as the one before, and the last for the longest flight.
    long patience = longestFlight.toNanos() >> (2 * (ROUNDS - 1 - round));
    long start = System.nanoTime();
    while (!listen(memory) && System.nanoTime() - start < patience) {
      LockSupport.parkNanos(200_000);
    }
    List<End> silent = ends.stream().filter(end -> !end.heard || end.failure != null).toList();
    ByteBuffer out = ByteBuffer.allocate(silent.size() * 2 * Integer.BYTES);
    silent.forEach(end -> out.putInt(end.peer).putInt(end.cable));
    List<DeadCable> dead = new ArrayList<>();
    List<byte[]> gathered = control.allGather(out.array());
    for (int rank = 0; rank < gathered.size(); rank++) {
      for (ByteBuffer in = ByteBuffer.wrap(gathered.get(rank)); in.hasRemaining(); ) {
        dead.add(new DeadCable(rank, in.getInt(), in.getInt()));
      }
    }
    return dead;
  }

  /** Polls every end; true if none is worth waiting for any more. */
  private boolean listen(Registration memory) {
    boolean settled = true;
    for (End end : ends) {
      attempt(end, () -> poll(end, memory));
      settled &= end.heard || end.failure != null;
    }
    return settled;
  }

  private void poll(End end, Registration memory) {
    while (end.queuePair.poll(completion)) {
      if (completion.status() != WorkCompletion.SUCCESS) {
        String operation = completion.id() == ID_SEND ? "a probe's send" : "a probe's receive";
        throw new FabricException(completion.describeFailure(operation, end.port.name()));
      }
      if (completion.id() == ID_RECEIVE) {
        end.heard = memory.memory().get(JAVA_LONG, end.offset) == markOf(end.peer);
      }
    }
  }

  private static void attempt(End end, Runnable step) {
    try {
      if (end.failure == null) {
        step.run();
      }
    } catch (FabricException e) {
      end.failure = e.reason();
    }
  }

  private long markOf(int rank) {
    return control.jobId() + rank + 1;
  }

  private WeftException explain(List<DeadCable> dead) {
    DeadCable first = dead.getFirst();
    TreeSet<Integer> ranks = new TreeSet<>();
    int deadOnFirstRank = 0;
    for (DeadCable cable : dead) {
      ranks.add(cable.rank());
      ranks.add(cable.peer());
      deadOnFirstRank += cable.rank() == first.rank() ? 1 : 0;
    }

    StringBuilder message =
        new StringBuilder("RDMA cannot start: nothing passes between ")
            .append(wiring.devices(first.rank(), first.peer()).get(first.cable()))
            .append(" on rank ")
            .append(first.rank())
            .append(" and ")
            .append(wiring.devices(first.peer(), first.rank()).get(first.cable()))
            .append(" on rank ")
            .append(first.peer())
            .append(": ")
            .append(remedy(first, deadOnFirstRank > 1));
    for (End end : ends) {
      if (end.failure != null) {
        message.append(" (here, ").append(end.failure).append(')');
        break;
      }
    }
    return new WeftException(message.toString(), ranks);
  }

  /** Says where a cable is named, and what to check if it carries nothing. */
  private String remedy(DeadCable dead, boolean othersDeadToo) {
    DeviceMatrix matrix = wiring.matrix();
    if (matrix == null) {
      return "name devices of one fabric in "
          + VerbsSettings.DEVICE
          + ", in the same order and partition on every rank, or describe direct cables in "
          + VerbsSettings.MATRIX.getFirst();
    }
    return "position "
        + dead.cable()
        + " of "
        + DeviceMatrix.cell(dead.rank(), dead.peer())
        + " and of "
        + DeviceMatrix.cell(dead.peer(), dead.rank())
        + " in "
        + matrix.source()
        + " must be the two ends of one cable; "
        + (othersDeadToo
            ? "the cables are probably crossed, so reorder the names or the plugs"
            : "check that it is plugged in, and not crossed with another");
  }
}
