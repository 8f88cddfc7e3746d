package dev.weft.internal.failure;

import dev.weft.internal.call.CallLabel;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The {@link Departure}s that a rank owes its peers. The keys of the maps are world ranks. */
record Farewell(
    Departure.Manner manner,
    long collectives,
    Map<Integer, Long> sent,
    Map<Integer, Long> received,
    Map<Integer, List<CallLabel>> sentLabels,
    @Nullable Failure cause) {

  Departure to(int peer) {
    return new Departure(
        manner,
        collectives,
        sent.getOrDefault(peer, 0L),
        received.getOrDefault(peer, 0L),
        sentLabels.getOrDefault(peer, List.of()),
        cause);
  }
}
