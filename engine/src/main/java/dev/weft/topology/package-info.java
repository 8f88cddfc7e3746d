/**
 * Lists of devices: read from a file or made from a name by {@link dev.weft.topology.Topology}, or
 * found on this machine by {@link dev.weft.topology.Discovery}.
 *
 * <p>This package needs no running job, and no collective depends on it.
 */
package dev.weft.topology;
