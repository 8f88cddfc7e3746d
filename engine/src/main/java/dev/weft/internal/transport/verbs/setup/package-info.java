/**
 * Starts the RDMA transport on any fabric: opens the devices, agrees on a profile with the other
 * ranks, and tests the cables.
 *
 * <p>It may use {@code transport.verbs}, {@code transport}, {@code control}, {@code net}, {@code
 * config} and the exceptions of the API.
 */
package dev.weft.internal.transport.verbs.setup;
