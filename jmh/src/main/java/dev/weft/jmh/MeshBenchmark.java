package dev.weft.jmh;

import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.Layout;
import dev.weft.mesh.MeshShape;
import dev.weft.topology.Topology;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Arranges the 8,960 chips of a whole v5p pod, with whole and with split physical axes. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class MeshBenchmark {
  private final Topology pod = Topology.named("v5p:16x20x28");

  @Param({"28,20,16", "-1,64,4"})
  public String shape = "";

  @Benchmark
  public DeviceMesh reference() {
    return DeviceMesh.of(pod, MeshShape.parse(shape), Layout.REFERENCE);
  }

  @Benchmark
  public DeviceMesh fewestHops() {
    return DeviceMesh.of(pod, MeshShape.parse(shape), Layout.FEWEST_HOPS);
  }
}
