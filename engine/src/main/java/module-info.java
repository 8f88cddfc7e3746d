/** Collective communication for the JVM. Start at {@link dev.weft.Weft}. */
@org.jspecify.annotations.NullMarked
module dev.weft {
  requires com.fasterxml.jackson.core;
  requires dev.weft.bindings;
  requires jdk.jfr;
  requires jdk.net;
  requires static jdk.incubator.vector;
  requires static transitive org.jspecify;

  exports dev.weft;
  exports dev.weft.cuda;
  exports dev.weft.testing;
  exports dev.weft.mesh;
  exports dev.weft.topology;

  // Not API: only the weft command, which is released with the engine, may use these.
  exports dev.weft.internal.mesh.report to
      dev.weft.cli;
  exports dev.weft.internal.recorder.dump to
      dev.weft.cli;
  exports dev.weft.internal.status to
      dev.weft.cli;
  exports dev.weft.internal.probe to
      dev.weft.cli;
  exports dev.weft.internal.json to
      dev.weft.cli;
  exports dev.weft.internal.io to
      dev.weft.cli;
  exports dev.weft.internal.blame to
      dev.weft.cli;
  exports dev.weft.internal.text to
      dev.weft.cli;
  exports dev.weft.internal.config to
      dev.weft.cli;
  exports dev.weft.internal.rendezvous to
      dev.weft.cli;
}
