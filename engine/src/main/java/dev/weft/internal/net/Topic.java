package dev.weft.internal.net;

/**
 * Names one conversation between two ranks on the side channel.
 *
 * @param service who is talking, such as {@code "shm"}
 * @param id which of that service's conversations
 */
public record Topic(String service, long id) {}
