package dev.weft.internal.probe;

import dev.weft.Config;
import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.group.TransportProbe;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A rank that joins a job only to compare notes with the other ranks and to measure the links. */
public final class JobProbe implements AutoCloseable {
  /** How long a link may move nothing before it is dead, unless the job's timeout is shorter. */
  private static final Duration STALL_LIMIT = Duration.ofSeconds(20);

  private final TransportProbe transports;
  private final ControlPlane control;

  /** Joins the job, and throws what {@link dev.weft.Weft#init(Config)} would throw. */
  public JobProbe(Config config) {
    transports = new TransportProbe(config);
    control = transports.job();
  }

  public int rank() {
    return control.rank();
  }

  public int size() {
    return control.size();
  }

  public String hostName(int rank) {
    return control.hostName(rank);
  }

  /** Returns every rank's texts, by rank. They travel on the control plane, and not on a link. */
  public List<List<String>> allGather(List<String> texts) {
    MessageEncoder out = new MessageEncoder().putInt(texts.size());
    texts.forEach(out::putText);
    return control.allGather(out.toBytes()).stream().map(JobProbe::decode).toList();
  }

  /** Every rank calls this, and gets the same readings: one for each pair of ranks. */
  public List<LinkReading> measureLinks() {
    Duration limit = Collections.min(List.of(STALL_LIMIT, control.timeout()));
    return new AllLinksProbe(
            control, peer -> transports.between(rank(), peer), limit, transports.isCrowded())
        .run();
  }

  /** Every rank calls this, and gets the same answer. It makes no context on any GPU. */
  public GpuPath gpuPath(NcclSettings settings) {
    return GpuPath.of(
        allGather(GpuPath.ofRank(settings, transports.network(), transports.localRank())));
  }

  @Override
  public void close() {
    transports.close();
  }

  private static List<String> decode(byte[] message) {
    MessageDecoder in = new MessageDecoder(message);
    List<String> texts = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      texts.add(in.getText());
    }
    return texts;
  }
}
