/**
 * The interfaces between algorithms and the ways to move bytes. A {@link
 * dev.weft.internal.transport.TransportFactory} makes a {@link
 * dev.weft.internal.transport.Transport}, which opens a {@link dev.weft.internal.transport.Link} to
 * each peer. The package also holds the policy for waiting on links.
 *
 * <p>It may use {@code control} and {@code jit}. It must not use its own subpackages, which
 * implement it.
 */
package dev.weft.internal.transport;
