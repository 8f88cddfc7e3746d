/**
 * TCP connections, with no knowledge of what they are used for: the byte stream, the event loop,
 * accepting and connecting, the handshake that proves the job's token, frames, and the encoding of
 * messages. No other package opens a socket. It may use {@code config}, {@code os} and {@code
 * text}.
 */
package dev.weft.internal.net;
