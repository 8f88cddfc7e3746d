package dev.weft.jmh.compare;

/**
 * One job that is launched in each round. Cases that name the same setup share its runs.
 *
 * @param arena whether Weft's buffers come from its arena
 */
record Setup(
    Library library, int ranks, boolean tcp, boolean arena, Mode mode, ShapedNetwork network) {
  enum Mode {
    WARM,
    SWEEP,
    /** The tasks take turns as in {@link #SWEEP}, in a job apart and in every round. */
    TURNS,
    /** Like {@link #WARM}, in a job apart, so that no other case's work shows in its memory. */
    MEMORY,
    /** Like {@link #WARM}, with a core for each of any number of ranks. */
    CORES,
    COLD,
    /** Times the calls that follow start-up at once. */
    FIRST_CALLS,
    GPU
  }

  Setup(Library library, int ranks, boolean tcp, boolean arena, Mode mode) {
    this(library, ranks, tcp, arena, mode, ShapedNetwork.NONE);
  }

  /** Each library picks its own transport inside a host. */
  static Setup between(ShapedNetwork network, Library library, int ranks) {
    return new Setup(library, ranks, true, false, Mode.WARM, network);
  }

  static Setup weft(int ranks, boolean tcp, boolean arena) {
    return new Setup(Library.WEFT, ranks, tcp, arena, Mode.WARM);
  }

  /** Gloo has only TCP, so its runs serve both kinds of case. */
  static Setup peer(Library library, int ranks, boolean tcp) {
    return new Setup(library, ranks, tcp || library == Library.GLOO, false, Mode.WARM);
  }

  /** The same job on the other version of Weft. */
  Setup onBaseline() {
    return new Setup(Library.BASELINE, ranks, tcp, arena, mode, network);
  }

  /** Whether all ranks are held to two cores. */
  boolean sharesCores() {
    return ranks > 2 && mode != Mode.CORES && mode != Mode.GPU;
  }

  String describe() {
    return library.title
        + ", "
        + ranks
        + (tcp ? " ranks, TCP" : mode == Mode.GPU ? " ranks" : " ranks, shared memory")
        + (network.isShaped() ? ", " + network.describe() : "")
        + (arena ? ", arena" : "")
        + switch (mode) {
          case WARM -> "";
          case SWEEP -> ", sweep";
          case TURNS -> ", in turns";
          case MEMORY -> ", memory";
          case CORES -> ", a core each";
          case COLD -> ", cold";
          case FIRST_CALLS -> ", first calls";
          case GPU -> ", a GPU each";
        };
  }
}
