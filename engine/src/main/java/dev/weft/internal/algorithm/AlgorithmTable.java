package dev.weft.internal.algorithm;

/**
 * The one place that picks algorithms. It reads only values that all ranks agree on: the topology,
 * and lengths that are part of the signature.
 *
 * <p>A {@code scale} says how many times longer a partial result is than an element. Above 1, the
 * table prefers algorithms that send elements to one rank that folds them all.
 */
public final class AlgorithmTable {
  /** Up to here, the bytes that a rank sends in one step cost less than a second step. */
  public static final long TINY_BYTES = 8 << 10;

  /** Up to here, two ranks on one host swap whole buffers sooner than they could agree on more. */
  public static final long TINY_PAIR_BYTES = 10 << 10;

  /** From here, a broadcast in the peers' memory repays the exchange of its addresses. */
  public static final long WINDOW_BYTES = 16 << 10;

  /** Up to here, steps cost more than bytes. */
  public static final long SMALL_BYTES = 64 << 10;

  /** The unit of pipelines: small enough to stay in cache between a fold and the next send. */
  public static final long CHUNK_BYTES = 128 << 10;

  /** Up to here, two ranks on RDMA swap whole buffers: the same bytes in half the steps. */
  public static final long PAIR_BYTES = 256 << 10;

  /** Up to here, a ring's 2N steps cost more than its bytes save. Also the size of scratch. */
  public static final long MEDIUM_BYTES = 1 << 20;

  /** The unit of trees. Like {@link #directChunkBytes}, it leaves no packet nearly empty. */
  static final long TREE_CHUNK_BYTES = CHUNK_BYTES - 1024;

  /** Below this, a further share of a buffer costs more in messages than it saves in work. */
  static final long SHARE_BYTES = 16 << 10;

  /** The most partial results that a rank has under way in trees. */
  static final long PARTIALS_BYTES = 4 << 20;

  /** What may still be to come when a pairwise exchange moves on. With less, links run dry. */
  static final long PAIRWISE_LEAD_BYTES = 3 << 19;

  /** The most input, or output, that a rank handles at a time. */
  public static final long SLICE_BYTES = 8 << 20;

  /** Up to here, a message to every peer is as quick as log N steps. */
  static final int FEW_RANKS = 8;

  /** Up to here, a link to every peer is affordable. */
  static final int MESH_RANKS = 16;

  /** In a barrier on one host, three messages take hardly longer than one. */
  static final int HOST_RADIX = 4;

  /** In {@link SharedStages}, a few adjacent cache lines arrive about as soon as one. */
  static final long LEAST_SHARE_BYTES = 256;

  /** From here, copying an input to its stage costs more than the barriers of lending it. */
  static final long LENDING_BYTES = 256 << 10;

  private final boolean ring;
  private final boolean switched;
  private final boolean sharedMemory;
  private final boolean canonical;
  private final boolean twoLevels;
  private final long longestSwap;
  private final int size;
  private final HostLayout hosts;

  AlgorithmTable(GroupTopology topology) {
    ring = topology.isRing();
    switched = topology.isSwitched();
    sharedMemory = topology.sharesMemory();
    canonical = topology.isCanonical();
    twoLevels = topology.hasTwoLevels();
    // TCP copies every byte anyway, whereas RDMA moves a long share with no copy.
    longestSwap = sharedMemory ? TINY_PAIR_BYTES : topology.usesTcp() ? MEDIUM_BYTES : PAIR_BYTES;
    size = topology.size();
    hosts = topology.hosts();
  }

  /**
   * The unit of a direct all-reduce. TCP builds packets of just under 64 KiB, so a power of two
   * would end in one more, nearly empty. Two ranks have only one stream to keep in cache.
   */
  static long directChunkBytes(int ranks) {
    return (ranks == 2 ? 2 * CHUNK_BYTES : CHUNK_BYTES) - 1024;
  }

  /**
   * The unit of a staged all-reduce: whole pages, two of which for each peer fill a huge page.
   * Smaller chunks are no faster, and their many steps slow a JVM's first calls.
   */
  public static long stagedChunkBytes(int ranks) {
    return (MEDIUM_BYTES / (ranks - 1)) & -4096;
  }

  Algorithm barrier() {
    if (ring) {
      return Algorithm.RING;
    }
    return size <= FEW_RANKS ? Algorithm.DIRECT : Algorithm.BRUCK;
  }

  int barrierRadix() {
    return sharedMemory ? HOST_RADIX : 2;
  }

  /**
   * Whether the group prefers {@link SharedStages} to every other rule here, unless a call is so
   * small that log N steps of messages cost less. A group without room for them follows the others.
   */
  boolean hasManyOnOneHost() {
    return sharedMemory && size > FEW_RANKS;
  }

  boolean stagesAllReduce(long bytes) {
    return hasManyOnOneHost() && bytes * size > TINY_BYTES;
  }

  /** Whether such an all-reduce first tries windows, in which a rank folds pages of all inputs. */
  boolean repaysWindows(long bytes) {
    return bytes >= size * SHARE_BYTES;
  }

  boolean stagesBroadcast(long bytes) {
    return hasManyOnOneHost() && bytes > 4 * LEAST_SHARE_BYTES;
  }

  /** Outside arenas, stages spare the root a copy for each peer, and cost a barrier. */
  boolean stagesBroadcastWithoutWindows(long bytes) {
    return size > FEW_RANKS / 2 && bytes >= SMALL_BYTES;
  }

  /** For gather, scatter and all-gather, given the length of all blocks together. */
  boolean stagesGather(long bytes) {
    return hasManyOnOneHost() && bytes > Math.min(size * LEAST_SHARE_BYTES, SMALL_BYTES);
  }

  Algorithm allReduce(long bytes, int scale) {
    if (ring) {
      return canonical ? Algorithm.CHAIN : Algorithm.RING;
    }
    Algorithm flat = flatAllReduce(size, bytes);
    if (canonical && twoLevels && bytes > SMALL_BYTES) {
      return chainsInRankOrder(bytes, scale) ? Algorithm.HOST_CHAINS : Algorithm.HOST_STARS;
    } else if (canonical && outrunsDirect(bytes)) {
      return Algorithm.HOST_STARS;
    } else if (canonical || bytes * scale <= TINY_BYTES) {
      return flat;
    } else if (repaysOneStream(bytes, scale)) {
      return Algorithm.HOST_CHAINS;
    } else if (scale > 1 && (twoLevels || size > MESH_RANKS)) {
      return Algorithm.HOST_STARS;
    } else if (twoLevels) {
      long longest = hosts.count() <= MESH_RANKS ? PAIR_BYTES : MEDIUM_BYTES;
      return bytes <= longest ? Algorithm.TWO_LEVEL : Algorithm.HOST_STARS;
    } else if (outrunsDirect(bytes)) {
      return Algorithm.HOST_STARS;
    }
    return scale > 1 && flat == Algorithm.DOUBLING ? Algorithm.DIRECT : flat;
  }

  /** For a whole group, or for the ranks that stand for their hosts. */
  Algorithm flatAllReduce(int ranks, long bytes) {
    if (ranks <= FEW_RANKS && bytes * (ranks - 1) <= TINY_BYTES) {
      return Algorithm.WHOLE;
    } else if (ranks == 2 && bytes <= longestSwap) {
      return Algorithm.WHOLE;
    } else if (canonical && ranks > FEW_RANKS && bytes <= TINY_BYTES) {
      return bytes * ranks <= MEDIUM_BYTES ? Algorithm.BRUCK : Algorithm.DIRECT;
    } else if (sharedMemory) {
      return bytes > TINY_BYTES ? Algorithm.WINDOW : Algorithm.DIRECT;
    } else if (canonical) {
      return Algorithm.DIRECT;
    } else if (bytes <= TINY_BYTES) {
      return Algorithm.DOUBLING;
    } else if (ranks <= MESH_RANKS) {
      return Algorithm.DIRECT;
    }
    return bytes <= MEDIUM_BYTES ? Algorithm.HALVING : Algorithm.RING;
  }

  /** For when the ranks have found that some buffer is not in an arena. */
  Algorithm allReduceWithoutWindows() {
    return size <= FEW_RANKS ? Algorithm.STAGED : Algorithm.DIRECT;
  }

  Algorithm reduceScatter(Blocks in, int scale) {
    long bytes = in.totalLength();
    if (ring) {
      return canonical ? Algorithm.CHAIN : Algorithm.RING;
    } else if (switched && size == 2 && !sharedMemory) {
      return Algorithm.PAIRWISE;
    } else if (canonical) {
      return chainsInRankOrder(bytes, scale) ? Algorithm.HOST_CHAINS : Algorithm.DIRECT;
    } else if (repaysOneStream(bytes, scale) || starsOverloadAHost(in, bytes, scale)) {
      return Algorithm.HOST_CHAINS;
    } else if (repaysGateways(bytes)) {
      return Algorithm.HOST_STARS;
    } else if (size <= MESH_RANKS) {
      return Algorithm.DIRECT;
    } else if (bytes <= SMALL_BYTES) {
      return Algorithm.DOUBLING;
    }
    return scale > 1 ? Algorithm.HOST_STARS : Algorithm.RING;
  }

  Algorithm allGather(Blocks out) {
    long bytes = out.totalLength();
    if (ring) {
      return Algorithm.RING;
    } else if (repaysOneStream(bytes, 1) || starsOverloadAHost(out, bytes, 1)) {
      return Algorithm.HOST_CHAINS;
    } else if (repaysGateways(bytes)) {
      return Algorithm.HOST_STARS;
    } else if (size > FEW_RANKS && bytes <= SMALL_BYTES) {
      return Algorithm.BRUCK;
    }
    return sharedMemory || size <= MESH_RANKS ? Algorithm.DIRECT : Algorithm.RING;
  }

  Algorithm broadcast(long bytes) {
    if (ring) {
      return Algorithm.CHAIN;
    } else if (sharedMemory && size <= MESH_RANKS && bytes >= WINDOW_BYTES) {
      return Algorithm.WINDOW;
    } else if (size == 2 || (sharedMemory && size <= FEW_RANKS)) {
      return Algorithm.DIRECT;
    }
    return sharedMemory || bytes <= PAIR_BYTES ? Algorithm.TREE : Algorithm.CHAIN;
  }

  Algorithm reduce(long bytes, int scale) {
    if (ring) {
      return Algorithm.CHAIN;
    } else if (canonical) {
      return chainsInRankOrder(bytes, scale) ? Algorithm.HOST_CHAINS : Algorithm.DIRECT;
    } else if (size == 2 || (size <= FEW_RANKS && bytes <= TINY_BYTES)) {
      return Algorithm.DIRECT;
    } else if (bytes <= PAIR_BYTES) {
      return Algorithm.TREE;
    }
    // A chain of wide partial results still crosses between hosts less than several ranks' inputs.
    return scale > 1 && !twoLevels && size <= MESH_RANKS
        ? Algorithm.SCATTER_GATHER
        : Algorithm.CHAIN;
  }

  Algorithm gatherOrScatter(long blockBytes) {
    if (ring) {
      return Algorithm.RING;
    }
    return size > FEW_RANKS && blockBytes * size <= SMALL_BYTES ? Algorithm.TREE : Algorithm.DIRECT;
  }

  /** Uneven blocks would make a rank wait for a long one while its own link is idle. */
  Algorithm allToAll(boolean even, long blockBytes) {
    // A relay needs all N^2 lengths, which many ranks on one host do not gather.
    if (ring && !hasManyOnOneHost()) {
      return Algorithm.RING;
    }
    boolean streamsCompete = switched && hosts.count() > 2 && blockBytes * size > MEDIUM_BYTES;
    return even && streamsCompete ? Algorithm.PAIRWISE : Algorithm.DIRECT;
  }

  /** The direct all-reduce keeps too little under way to fill a long link. */
  private boolean outrunsDirect(long bytes) {
    return switched && !sharedMemory && size <= MESH_RANKS && bytes > 2 * MEDIUM_BYTES;
  }

  /** Whether crossing to each host only once is worth a message for every rank's block. */
  private boolean repaysGateways(long bytes) {
    return twoLevels && bytes > (hosts.count() <= MESH_RANKS ? TINY_BYTES : SMALL_BYTES);
  }

  /**
   * Streams to several hosts compete for one link, and leave it idle as they end unevenly. A chain
   * needs only one, and its further steps are hidden if each host's part is long.
   */
  private boolean repaysOneStream(long bytes, int scale) {
    return switched && scale == 1 && hosts.count() > 2 && bytes >= hosts.count() * MEDIUM_BYTES;
  }

  /**
   * In stars, a host exchanges its own ranks' blocks with every other host. In chains, which take
   * more steps, no host's link carries a block twice.
   */
  private boolean starsOverloadAHost(Blocks blocks, long bytes, int scale) {
    if (!switched || bytes <= PAIR_BYTES || hosts.count() <= 2) {
      return false;
    }
    long most = 0;
    long least = bytes;
    for (int host = 0; host < hosts.count(); host++) {
      long own = hosts.lengthOn(host, blocks);
      most = Math.max(most, own);
      least = Math.min(least, own);
    }
    long inStars = most * (hosts.count() - 1) * Math.min(hosts.largestSize(), scale);
    long inChains = (bytes - least) * scale;
    return inStars > inChains + inChains / 8;
  }

  /**
   * Whether a canonical reduction should pass one partial result from host to host. Otherwise a
   * host sends the elements of all its ranks, but for the part that is folded on that host.
   */
  private boolean chainsInRankOrder(long bytes, int scale) {
    return twoLevels
        && bytes > SMALL_BYTES
        && hosts.isNumberedByHost()
        && (long) hosts.largestSize() * (hosts.count() - 1) >= (long) scale * hosts.count();
  }
}
