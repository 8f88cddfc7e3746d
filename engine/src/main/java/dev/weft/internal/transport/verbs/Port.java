package dev.weft.internal.transport.verbs;

/**
 * An open device of this rank.
 *
 * @param index its place among the rank's ports, and so among the keys of a {@link Registration}
 */
public record Port(int index, String name, Fabric.Device device) {}
