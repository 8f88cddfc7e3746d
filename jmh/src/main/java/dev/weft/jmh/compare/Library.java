package dev.weft.jmh.compare;

/** The libraries that are compared. */
enum Library {
  WEFT("weft", "Weft"),
  OPEN_MPI("openmpi", "Open MPI"),
  MPICH("mpich", "MPICH"),
  GLOO("gloo", "Gloo"),
  /** The peer of {@link GpuCase} alone. */
  NCCL("nccl", "NCCL");

  final String key;
  final String title;

  Library(String key, String title) {
    this.key = key;
    this.title = title;
  }
}
