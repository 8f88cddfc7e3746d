package dev.weft.internal.transport.tcp;

import java.nio.ByteBuffer;

/** An ordered stream of bytes each way. One thread may read while another writes. */
interface ByteStream {
  /** Fills some of the buffer without blocking, and returns how much. Throws at the end. */
  int read(ByteBuffer buffer);

  /** Takes some of the buffer without blocking, and returns how much. */
  int write(ByteBuffer buffer);
}
