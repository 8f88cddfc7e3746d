package dev.weft.conformance;

import dev.weft.testing.LocalRanks;
import java.time.Duration;

/** The ways in which the suite connects ranks that are threads. */
enum Wiring {
  SHM,
  TCP,
  TCP_REPRODUCIBLE,
  /** Over two stripes, each with TLS. */
  ENCRYPTED,
  /** Two ranks to a host, in blocks. */
  HOSTS,
  /** Ranks dealt in turn to three hosts, which may differ in size. */
  DEALT_HOSTS,
  /** Every third rank from rank 1 has a host of its own, and the others share one. */
  UNEQUAL_HOSTS,
  HOSTS_REPRODUCIBLE,
  DEALT_HOSTS_REPRODUCIBLE;

  boolean isReproducible() {
    return this == TCP_REPRODUCIBLE
        || this == HOSTS_REPRODUCIBLE
        || this == DEALT_HOSTS_REPRODUCIBLE;
  }

  LocalRanks ranks(int size) {
    return LocalRanks.of(size)
        .with(
            config ->
                config
                    .reproducible(isReproducible())
                    .timeout(Duration.ofMinutes(4))
                    .liveness(Duration.ofMinutes(4)))
        .withEach(
            (config, rank) -> {
              switch (this) {
                case SHM -> config.transport("shm");
                case TCP, TCP_REPRODUCIBLE -> config.transport("tcp");
                case ENCRYPTED ->
                    config.transport("tcp").set("WEFT_ENCRYPT", "1").set("WEFT_TCP_STRIPES", "2");
                case HOSTS, HOSTS_REPRODUCIBLE -> config.set("WEFT_HOST_ID", "host" + rank / 2);
                case DEALT_HOSTS, DEALT_HOSTS_REPRODUCIBLE ->
                    config.set("WEFT_HOST_ID", "host" + rank % 3);
                case UNEQUAL_HOSTS ->
                    config.set("WEFT_HOST_ID", "host" + (rank % 3 == 1 ? rank : 0));
              }
            });
  }
}
