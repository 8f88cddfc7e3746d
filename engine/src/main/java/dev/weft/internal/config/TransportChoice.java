package dev.weft.internal.config;

import java.util.List;

/** Which transports a job uses. TCP is always there for pairs that nothing else connects. */
public enum TransportChoice {
  SHM("shm"),
  TCP("tcp"),
  VERBS("verbs"),
  SHM_THEN_TCP("auto"),
  SHM_THEN_VERBS("auto with an RDMA device");

  static final String VARIABLE = "WEFT_TRANSPORT";

  private final String description;

  TransportChoice(String description) {
    this.description = description;
  }

  /** The choice as messages show it. */
  public String describe() {
    return description;
  }

  static TransportChoice read(Variables variables) {
    return switch (variables.choice(VARIABLE, List.of("auto", "shm", "tcp", "verbs"))) {
      case "shm" -> SHM;
      case "tcp" -> TCP;
      case "verbs" -> VERBS;
      default -> automatic(variables);
    };
  }

  /** A device matrix says how every pair is wired, also on one host. */
  private static TransportChoice automatic(Variables variables) {
    if (VerbsSettings.readMatrix(variables) != null) {
      return VERBS;
    }
    return VerbsSettings.namesDevices(variables) ? SHM_THEN_VERBS : SHM_THEN_TCP;
  }
}
