package dev.weft.internal.transport.tcp;

import dev.weft.internal.transport.StubPeers;
import java.util.List;
import java.util.Map;

/** Links on a long path, which add their stripes once the first connection is there. */
class StripedTcpLinkTest extends TcpLinkTest {
  @Override
  protected List<StubPeers> job() {
    List<StubPeers> job = StubPeers.job(2, rank -> Map.of());
    job.getFirst().adviseStripes(3);
    return job;
  }
}
