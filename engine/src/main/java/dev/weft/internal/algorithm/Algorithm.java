package dev.weft.internal.algorithm;

/** The ways to run a collective. {@link AlgorithmTable} picks one. */
enum Algorithm {
  /** Everyone sends everything to everyone, and folds it: one step. */
  WHOLE,
  /** Every block goes straight to the rank that needs it. */
  DIRECT,
  /** Like {@link #DIRECT}, to one peer after the other. */
  PAIRWISE,
  /** Ranks work in each other's arena memory, if all buffers are there. */
  WINDOW,
  /** Like {@link #WINDOW}, on chunks that each rank copies to a small arena and back. */
  STAGED,
  /** Everyone collects everything in log N steps. */
  BRUCK,
  /** Partners swap and fold whole buffers in log N steps. */
  DOUBLING,
  /** Partners swap ever smaller halves, then ever larger ones. */
  HALVING,
  /** A binomial tree from or to the root. */
  TREE,
  /** Blocks travel both ways round a ring. */
  RING,
  /** Chunks are pipelined along a chain of ranks. */
  CHAIN,
  /** Every rank but the root folds one share, and sends the root its result. */
  SCATTER_GATHER,
  /** Inside each host, then across the hosts, then inside each host again. */
  TWO_LEVEL,
  /** Each block has a tree, in which every other host is a child of the root's. */
  HOST_STARS,
  /** Each block has a tree, which passes from host to host. */
  HOST_CHAINS
}
