package dev.weft.jmh.compare;

/** One thing to time. The bytes are those of the larger buffer, as in nccl-tests. */
record Task(String collective, String type, long bytes, String op) {
  static final long KIB = 1024;
  static final long MIB = KIB * KIB;
  static final String ALL_REDUCE = "all-reduce";
  static final String SUM = "sum";

  /** No collective: every rank copies this many bytes of its own, all at once. */
  static final String COPY = "copy";

  Task(String collective, String type, long bytes) {
    this(collective, type, bytes, SUM);
  }

  static Task allReduce(long bytes) {
    return new Task(ALL_REDUCE, "f32", bytes);
  }

  static Task parse(String text) {
    String[] parts = text.split(":", -1);
    return new Task(
        parts[0], parts[1], Long.parseLong(parts[2]), parts.length > 3 ? parts[3] : SUM);
  }

  /** The form that workers take and print. Only Weft's worker knows operators but the sum. */
  String text() {
    return collective + ":" + type + ":" + bytes + (op.equals(SUM) ? "" : ":" + op);
  }

  String size() {
    if (bytes >= MIB && bytes % MIB == 0) {
      return bytes / MIB + " MiB";
    }
    return bytes >= KIB && bytes % KIB == 0 ? bytes / KIB + " KiB" : bytes + " B";
  }
}
