package dev.weft.internal.recorder.dump;

/** The group and thread of a call; {@code groupId} means something on this rank only. */
public record Caller(
    String group,
    String groupDescription,
    long groupId,
    long timeoutMillis,
    String threadId,
    String threadName) {}
