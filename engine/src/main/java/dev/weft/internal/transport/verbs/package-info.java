/**
 * The protocol of the RDMA transport, written against {@link
 * dev.weft.internal.transport.verbs.Fabric}. It calls no native code.
 *
 * <p>A <em>queue pair</em> is one end of an RDMA connection, which is either reliable (RC) or
 * unreliable (UC). A <em>cable</em> is a path from one device of a rank to one device of a peer,
 * direct or through a switch. A message is cut into <em>parts</em>. A small part travels inside a 4
 * KiB <em>frame</em>. A large part is <em>offered</em> in a frame, and the receiver then requests
 * it in <em>chunks</em>, each of which is followed by a short numbered message, its <em>seal</em>.
 * A <em>credit</em> is the receiver's permission to send one more frame or part.
 *
 * <p>It may use {@code transport}, {@code control}, {@code net}, {@code config}, {@code memory} and
 * {@code os}. It must not use its own subpackages.
 */
package dev.weft.internal.transport.verbs;
