package dev.weft.internal.recorder.dump;

import java.util.List;
import java.util.Map;

/**
 * A group as one rank saw it. {@code ranks} are world ranks in the group's order, and empty if
 * unknown. The rest is known in Weft's dumps only: the latest sequence numbers of collectives (0
 * for none, -1 if unknown), and the number of sends and receives by the peer's rank in the group.
 */
public record GroupState(
    String name,
    String description,
    long id,
    List<Integer> ranks,
    long lastEnqueued,
    long lastStarted,
    long lastCompleted,
    Map<Integer, Long> sent,
    Map<Integer, Long> received) {}
