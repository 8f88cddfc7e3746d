/**
 * The control plane, which carries everything between members but the data of their calls: short
 * ordered messages, members' descriptions, pings, and the setting up of data connections. It
 * reports the state of each peer, and leaves it to {@code failure} to act on that. Other packages
 * name a peer by its world rank; inside this one, a peer is a member with an identity. It may use
 * the public API, {@code rendezvous}, {@code net}, {@code config}, {@code os} and {@code text}.
 */
package dev.weft.internal.control;
