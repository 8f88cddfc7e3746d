package dev.weft.jmh.compare;

/** The contestants. */
enum Library {
  WEFT("weft", "Weft"),
  OPEN_MPI("openmpi", "Open MPI"),
  MPICH("mpich", "MPICH"),
  GLOO("gloo", "Gloo");

  final String key;
  final String title;

  Library(String key, String title) {
    this.key = key;
    this.title = title;
  }
}
