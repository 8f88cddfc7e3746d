package dev.weft.jmh.compare;

/** A figure and the bound that it must keep. The value is NaN if a run that it needs is missing. */
record Target(String name, double value, boolean atLeast, double bound) {
  static Target atLeast(String name, double value, double bound) {
    return new Target(name, value, true, bound);
  }

  static Target atMost(String name, double value, double bound) {
    return new Target(name, value, false, bound);
  }

  String verdict() {
    if (Double.isNaN(value)) {
      return "not measured";
    }
    return (atLeast ? value >= bound : value <= bound) ? "met" : "NOT MET";
  }
}
