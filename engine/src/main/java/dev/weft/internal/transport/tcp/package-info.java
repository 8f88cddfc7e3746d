/**
 * Links over TCP: the framing of messages, striping over several connections, and closing without
 * losing data. It gets its byte streams from the control plane and opens no socket itself. It may
 * use {@code transport}, {@code control}, {@code net}, {@code config}, {@code memory} and {@code
 * os}.
 */
package dev.weft.internal.transport.tcp;
