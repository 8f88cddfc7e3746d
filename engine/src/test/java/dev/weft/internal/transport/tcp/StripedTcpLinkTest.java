package dev.weft.internal.transport.tcp;

import dev.weft.internal.config.TcpSettings;
import dev.weft.internal.transport.StubPeers;
import java.util.List;
import java.util.Map;

class StripedTcpLinkTest extends TcpLinkTest {
  @Override
  protected List<StubPeers> job() {
    return StubPeers.job(2, rank -> Map.of(TcpSettings.STRIPES, "3"));
  }
}
