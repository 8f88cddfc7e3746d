package dev.weft.internal.transport.verbs.ibv;

import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.bindings.generated.verbs.ibv_device_attr;
import dev.weft.bindings.generated.verbs.ibv_gid;
import dev.weft.bindings.generated.verbs.ibv_port_attr;
import dev.weft.internal.config.IbverbsSettings;
import dev.weft.internal.transport.verbs.FabricException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The address of an active port, as discovered from its device.
 *
 * @param routed whether packets need a global route, as they do on Ethernet
 * @param partitionIndex the entry to use in its table of partition keys
 */
record IbverbsPort(
    byte number,
    int lid,
    int mtu,
    boolean routed,
    int gidIndex,
    long gidPrefix,
    long gidSuffix,
    int partitionIndex) {
  static final int FIRST_ACTIVE = -1;
  static final ValueLayout.OfLong GID_HALF =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  private static final int MOST_GIDS = 256;
  private static final long LINK_LOCAL_PREFIX = 0xfe80L << 48;

  /** Finds a port, and the GID and partition that the settings ask for. */
  static IbverbsPort discover(
      String device, MemorySegment context, int wanted, IbverbsSettings settings) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment limits = ibv_device_attr.allocate(arena);
      Errno.check(device, "ibv_query_device", Verbs.ibv_query_device(context, limits));
      int ports = Byte.toUnsignedInt(ibv_device_attr.phys_port_cnt(limits));
      if (wanted != FIRST_ACTIVE && (wanted < 1 || wanted > ports)) {
        throw new FabricException(device + " has no port " + wanted + ", only 1 to " + ports);
      }
      for (int number = 1; number <= ports; number++) {
        MemorySegment port = ibv_port_attr.allocate(arena);
        if ((wanted == FIRST_ACTIVE || wanted == number) && isActive(context, number, port)) {
          return describe(device, context, (byte) number, port, settings);
        }
      }
      throw new FabricException(
          "the port of " + device + " is down; check its cable, and bring its interface up");
    }
  }

  static boolean isActive(MemorySegment context, int number, MemorySegment attributes) {
    return Verbs.ibv_query_port(context, (byte) number, attributes) == 0
        && ibv_port_attr.state(attributes) == Verbs.IBV_PORT_ACTIVE();
  }

  /** How good a GID is: RoCE v2 over v1, then IPv4 over global IPv6 over link-local. 0 if unset. */
  static int score(long prefix, long suffix, boolean version2) {
    if (suffix == 0 && (prefix == 0 || prefix == LINK_LOCAL_PREFIX)) {
      return 0;
    }
    boolean ipv4 = prefix == 0 && (suffix >>> 32) == 0xffff;
    int reach = prefix == LINK_LOCAL_PREFIX ? 1 : 2;
    return (version2 ? 3 : 0) + (ipv4 ? 3 : reach);
  }

  private static IbverbsPort describe(
      String device,
      MemorySegment context,
      byte number,
      MemorySegment port,
      IbverbsSettings settings) {
    int wantedGid = settings.gidIndex();
    int keys = Short.toUnsignedInt(ibv_port_attr.pkey_tbl_len(port));
    int partition =
        new PartitionTable(device, folder(device, number).resolve("pkeys"), keys).choose(settings);
    int lid = Short.toUnsignedInt(ibv_port_attr.lid(port));
    boolean routed =
        ibv_port_attr.link_layer(port) != Verbs.IBV_LINK_LAYER_INFINIBAND()
            || lid == 0
            || (ibv_port_attr.flags(port) & Verbs.IBV_QPF_GRH_REQUIRED()) != 0
            || wantedGid >= 0;
    int mtu = ibv_port_attr.active_mtu(port);
    int entries = Math.min(ibv_port_attr.gid_tbl_len(port), MOST_GIDS);
    IbverbsPort best = null;
    int bestScore = 0;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment gid = ibv_gid.allocate(arena);
      for (int index = 0; index < entries; index++) {
        if ((wantedGid >= 0 && index != wantedGid)
            || Verbs.ibv_query_gid(context, number, index, gid) != 0) {
          continue;
        }
        long prefix = gid.get(GID_HALF, 0);
        long suffix = gid.get(GID_HALF, Long.BYTES);
        int score = score(prefix, suffix, suffix != 0 && isVersion2(device, number, index));
        if (score > bestScore) {
          bestScore = score;
          best = new IbverbsPort(number, lid, mtu, routed, index, prefix, suffix, partition);
        }
      }
    }
    if (best == null) {
      throw new FabricException(
          wantedGid < 0
              ? device + " has no GID; give its network interface an IP address"
              : device
                  + " has no GID at index "
                  + wantedGid
                  + "; unset "
                  + IbverbsSettings.GID_INDEX);
    }
    return best;
  }

  private static Path folder(String device, int port) {
    return Path.of("/sys/class/infiniband", device, "ports", Integer.toString(port));
  }

  private static boolean isVersion2(String device, int port, int index) {
    try {
      return Files.readString(folder(device, port).resolve("gid_attrs/types/" + index))
          .contains("v2");
    } catch (IOException e) {
      return false;
    }
  }
}
