package dev.weft.internal.transport.verbs;

import dev.weft.internal.transport.StubPeers;
import java.util.List;
import java.util.Map;

final class SmallFramesLinkTest extends VerbsLinkContract {
  SmallFramesLinkTest() {
    super(false, 2);
  }

  /** One rank's wish is enough. */
  @Override
  protected List<StubPeers> job() {
    return StubPeers.job(2, rank -> Map.of("WEFT_VERBS_SMALL_FRAMES", Integer.toString(rank)));
  }
}
