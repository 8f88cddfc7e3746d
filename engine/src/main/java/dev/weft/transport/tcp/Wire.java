package dev.weft.transport.tcp;

import java.nio.ByteBuffer;

/** An ordered stream of bytes each way. One thread may read while another writes. */
interface Wire {
  /** Fills some of the buffer without blocking, and returns how much. Throws at the end. */
  int read(ByteBuffer buffer);

  /** Takes some of the buffer without blocking, and returns how much. */
  int write(ByteBuffer buffer);
}
