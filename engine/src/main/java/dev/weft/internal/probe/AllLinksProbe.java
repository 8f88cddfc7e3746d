package dev.weft.internal.probe;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;

/**
 * Measures the link of every pair of ranks. The ranks keep in step and share their readings over
 * the control connections, so a dead link does not keep the others from being measured.
 */
final class AllLinksProbe {
  /** More suspects than this are a pattern, not noise, and too many to try one by one. */
  private static final int MOST_RETRIES = 256;

  private final ControlChannel control;
  private final IntFunction<Transport> transportTo;
  private final Duration stallLimit;
  private final boolean crowded;

  /** A link that moves nothing for {@code stallLimit} is dead. */
  AllLinksProbe(
      ControlChannel control,
      IntFunction<Transport> transportTo,
      Duration stallLimit,
      boolean crowded) {
    this.control = control;
    this.transportTo = transportTo;
    this.stallLimit = stallLimit;
    this.crowded = crowded;
  }

  /** Every rank calls it, and gets the same readings, ordered by their ranks. */
  List<LinkReading> run() {
    try (Arena arena = SharedArena.open()) {
      MemorySegment buffer = arena.allocate(LinkProbe.LARGE_BYTES);
      Map<Long, LinkReading> links = measureAll(buffer);
      // Pairs that are measured at once disturb each other, so each suspect gets a turn alone.
      List<LinkReading> suspects =
          links.values().stream().filter(judge(links)).limit(MOST_RETRIES).toList();
      for (LinkReading suspect : suspects) {
        int me = control.rank();
        List<LinkReading> mine =
            me == suspect.rank() || me == suspect.peer()
                ? List.of(measure(suspect.rank() + suspect.peer() - me, 1, buffer))
                : List.of();
        share(mine).forEach((pair, again) -> links.merge(pair, again, LinkReading::better));
      }
      SlowLinks slow = judge(links);
      return links.values().stream().map(l -> slow.test(l) ? l.markedSlow() : l).toList();
    }
  }

  /** In round r, rank i meets rank r - i, so every pair meets once. */
  private Map<Long, LinkReading> measureAll(MemorySegment buffer) {
    List<LinkReading> mine = new ArrayList<>();
    for (int round = 0; round < control.size(); round++) {
      control.allGather(new byte[0]);
      int peer = Math.floorMod(round - control.rank(), control.size());
      if (peer != control.rank()) {
        mine.add(measure(peer, 0, buffer));
      }
    }
    return share(mine);
  }

  private LinkReading measure(int peer, long lane, MemorySegment buffer) {
    int low = Math.min(peer, control.rank());
    int high = Math.max(peer, control.rank());
    Transport transport = transportTo.apply(peer);
    String problem;
    try {
      LinkProbe probe = probe(transport.open(new Lane(lane, control.size()), peer), peer, buffer);
      return new LinkReading(
          low, high, transport.name(), probe.latencyNanos(), probe.bytesPerSecond(), "", false);
    } catch (Waiter.GaveUp e) {
      if (e.reason() != Waiter.Reason.TIMEOUT) {
        throw new WeftException("interrupted while measuring links", List.of(control.rank()));
      }
      problem = "nothing moved for " + stallLimit.toMillis() + " ms";
    } catch (LinkException | WeftException e) {
      problem = String.valueOf(e.getMessage());
    }
    return new LinkReading(low, high, transport.name(), 0, 0, problem, false);
  }

  private LinkProbe probe(Link link, int peer, MemorySegment buffer) {
    Waiter waiter = new Waiter(() -> false, stallLimit);
    waiter.shareCore(crowded);
    try {
      LinkProbe probe = new LinkProbe(link, peer, waiter, buffer);
      probe.run(control.rank() < peer);
      return probe;
    } catch (RuntimeException e) {
      link.sever();
      throw e;
    } finally {
      link.close();
    }
  }

  private Map<Long, LinkReading> share(List<LinkReading> mine) {
    MessageEncoder out = new MessageEncoder().putInt(mine.size());
    mine.forEach(reading -> reading.encode(out));
    Map<Long, LinkReading> links = new TreeMap<>();
    for (byte[] message : control.allGather(out.toBytes())) {
      MessageDecoder in = new MessageDecoder(message);
      for (int left = in.getCount(); left > 0; left--) {
        LinkReading reading = LinkReading.decode(in);
        links.merge(((long) reading.rank() << 32) | reading.peer(), reading, LinkReading::worse);
      }
    }
    return links;
  }

  private SlowLinks judge(Map<Long, LinkReading> links) {
    return new SlowLinks(
        List.copyOf(links.values()),
        link ->
            link.transport() + control.hostName(link.rank()).equals(control.hostName(link.peer())));
  }
}
