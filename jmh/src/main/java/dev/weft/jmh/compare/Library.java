package dev.weft.jmh.compare;

/** The libraries that are compared. */
enum Library {
  WEFT("weft", "Weft"),
  OPEN_MPI("openmpi", "Open MPI"),
  MPICH("mpich", "MPICH"),
  GLOO("gloo", "Gloo"),
  /** The peer of {@link GpuCase} alone. */
  NCCL("nccl", "NCCL"),
  /** Another version of Weft. It has cases of its own, and never counts as the best peer. */
  BASELINE("baseline", "Baseline");

  final String key;
  final String title;

  Library(String key, String title) {
    this.key = key;
    this.title = title;
  }
}
