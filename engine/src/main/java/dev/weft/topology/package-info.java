/**
 * Lists of devices: read from a file or made from a name by {@link dev.weft.topology.Topology}, or
 * found on this machine by {@link dev.weft.topology.Discovery}.
 */
package dev.weft.topology;
