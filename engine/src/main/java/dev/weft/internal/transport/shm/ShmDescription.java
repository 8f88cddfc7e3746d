package dev.weft.internal.transport.shm;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;

/**
 * What a member publishes so that its peers can find out whether they share memory with it.
 *
 * @param process the member's process
 * @param page the handle of a page that peers may try to map, or 0 if it cannot share memory
 * @param domain its kernel, namespaces, credentials and host id, which must equal a peer's
 */
record ShmDescription(ProcessId process, long page, String domain) {
  static final String SERVICE = "shm";

  /** The description of a member that cannot share memory. */
  static final ShmDescription NONE = new ShmDescription(new ProcessId(0, 0), 0, "");

  static ShmDescription of(ControlChannel control, int rank) {
    MessageDecoder in = new MessageDecoder(control.description(rank, SERVICE));
    return new ShmDescription(
        new ProcessId(in.getLong(), in.getLong()), in.getLong(), in.getText());
  }

  byte[] encode() {
    return new MessageEncoder()
        .putLong(process.pid())
        .putLong(process.nonce())
        .putLong(page)
        .putText(domain)
        .toBytes();
  }
}
