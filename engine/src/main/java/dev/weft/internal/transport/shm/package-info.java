/**
 * The transport between processes of one host: ring buffers in shared memory, and the test of which
 * ranks can share memory.
 *
 * <p>It may use {@code transport}, {@code control}, {@code net}, {@code config}, {@code memory},
 * {@code os} and the exceptions of the API.
 */
package dev.weft.internal.transport.shm;
