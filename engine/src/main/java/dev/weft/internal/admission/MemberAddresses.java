package dev.weft.internal.admission;

import dev.weft.internal.config.PortRange;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.rendezvous.PeerAddress;
import dev.weft.internal.rendezvous.RendezvousAddress;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Collects the addresses at which a job's members may listen, from every source that has some. */
public final class MemberAddresses {
  static final String VARIABLE = "WEFT_MEMBERS";

  /** Bounds the list that a host without a port makes. */
  private static final int MOST_PORTS = 256;

  /**
   * What must hold for whoever listens at an address. Each is 0 if anything will do.
   *
   * @param job the id with which its job began
   * @param meeting the meeting that its greeting names
   */
  record Expected(long job, long meeting) {}

  private static final Expected ANY = new Expected(0, 0);

  private final @Nullable LaunchPlace place;
  private final MembersFile file;
  private final RecordFolder records;
  private final List<InetSocketAddress> listed = new ArrayList<>();
  private final boolean namesMembers;
  private volatile @Nullable Roster roster;
  private volatile List<InetSocketAddress> announced = List.of();
  private volatile Map<InetSocketAddress, Expected> recorded = Map.of();

  /** Checks the settings, and looks nothing up. */
  public MemberAddresses(Settings settings) {
    Variables variables = settings.launcherVariables();
    place = LaunchPlace.detect(variables);
    file = new MembersFile(variables, place == null ? null : place.key());
    records = new RecordFolder(file, place);
    String text = variables.text(VARIABLE);
    for (String entry : text == null ? new String[0] : text.split("[,\\s]+", -1)) {
      if (!entry.isEmpty()) {
        addListed(entry, settings.address().ports(), variables);
      }
    }
    namesMembers = !listed.isEmpty() || variables.text(MembersFile.VARIABLE) != null;
  }

  private void addListed(String entry, @Nullable PortRange range, Variables variables) {
    boolean hasPort = entry.lastIndexOf(':') > entry.lastIndexOf(']');
    if (!hasPort && range == null) {
      throw variables.invalid(
          VARIABLE,
          "a list of host:port, with commas between; a host needs no port only if WEFT_PORTS is set");
    }
    RendezvousAddress.At at =
        RendezvousAddress.At.parse(hasPort ? entry : entry + ":1", "an entry of " + VARIABLE);
    String host = at.hosts().getFirst();
    if (hasPort || range == null) {
      listed.add(InetSocketAddress.createUnresolved(host, at.ports().getFirst()));
    } else {
      for (int step = 0; step < Math.min(range.size(), MOST_PORTS); step++) {
        listed.add(InetSocketAddress.createUnresolved(host, range.port(step)));
      }
    }
  }

  /** Null if nothing launched this process as a rank. */
  public @Nullable LaunchPlace place() {
    return place;
  }

  public MembersFile file() {
    return file;
  }

  RecordFolder records() {
    return records;
  }

  /** Whether this process can only add to a running job, as it has no rank in a new one. */
  public boolean isExtraRank() {
    return place == null && namesMembers;
  }

  /** Whether any member could be found, now or later. */
  public boolean hasSources() {
    return namesMembers || (place != null && place.key() != null);
  }

  /** Whether a member has ever answered. */
  boolean hasSeenJob() {
    return roster != null;
  }

  void learn(Roster latest) {
    roster = latest;
  }

  void learn(PeerAddress member) {
    announced = member.sockets();
  }

  /** Adds the members of a job that another host has on record. */
  void learn(long job, List<Participant> members) {
    Map<InetSocketAddress, Expected> sockets = new LinkedHashMap<>();
    members.forEach(each -> add(sockets, each.address().sockets(), new Expected(job, 0)));
    recorded = sockets;
  }

  /** The likeliest address first. It may block, to look names up and to read the file. */
  Map<InetSocketAddress, Expected> collect() {
    Map<InetSocketAddress, Expected> sources = new LinkedHashMap<>();
    add(sources, announced, ANY);
    RendezvousAddress.At at = place == null ? null : place.coordinator();
    for (int port : at == null ? List.<Integer>of() : at.ports()) {
      add(
          sources,
          List.of(
              InetSocketAddress.createUnresolved(
                  Objects.requireNonNull(at).hosts().getFirst(), port)),
          new Expected(0, at.meeting()));
    }
    MembersFile.Content content = file.read();
    add(sources, content.addresses(), new Expected(content.job(), 0));
    Roster latest = roster;
    if (latest != null) {
      add(sources, latest.addresses(), new Expected(latest.firstJobId(), 0));
    }
    recorded.forEach(sources::putIfAbsent);
    add(sources, listed, ANY);
    return sources;
  }

  private static void add(
      Map<InetSocketAddress, Expected> sources,
      List<InetSocketAddress> sockets,
      Expected expected) {
    for (InetSocketAddress socket : sockets) {
      try {
        for (InetAddress address : InetAddress.getAllByName(socket.getHostString())) {
          // If two sources disagree on the job, the user's list or the coordinator's port is right.
          sources.merge(
              new InetSocketAddress(address, socket.getPort()),
              expected,
              (one, other) -> other.job() == 0 ? other : one);
        }
      } catch (UnknownHostException e) {
        // The name may appear later, or its host is gone.
      }
    }
  }
}
