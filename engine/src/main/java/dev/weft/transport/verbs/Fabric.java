package dev.weft.transport.verbs;

import java.util.List;

/** What the transport needs of RDMA, as one rank sees it. */
public interface Fabric {
  List<String> deviceNames();
}
