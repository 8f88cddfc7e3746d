/** Collective communication for the JVM. Start at {@link dev.weft.Weft}. */
@org.jspecify.annotations.NullMarked
module dev.weft {
  requires com.fasterxml.jackson.core;
  requires dev.weft.bindings;
  requires jdk.jfr;
  requires static jdk.incubator.vector;
  requires static transitive org.jspecify;

  exports dev.weft;
  exports dev.weft.cuda;
  exports dev.weft.testing;
  exports dev.weft.mesh;
  exports dev.weft.topology;
  exports dev.weft.mesh.report to
      dev.weft.cli;
  exports dev.weft.recorder to
      dev.weft.cli;
  exports dev.weft.recorder.analysis to
      dev.weft.cli;
  exports dev.weft.recorder.dump to
      dev.weft.cli;
  exports dev.weft.doctor to
      dev.weft.cli;
  exports dev.weft.json to
      dev.weft.cli;
  exports dev.weft.io to
      dev.weft.cli;
  exports dev.weft.text to
      dev.weft.cli;
  exports dev.weft.settings to
      dev.weft.cli;
  exports dev.weft.bootstrap to
      dev.weft.cli;

  uses dev.weft.spi.GroupFactory;

  provides dev.weft.spi.GroupFactory with
      dev.weft.runtime.Launch;
}
