/** The {@code weft} command. */
@org.jspecify.annotations.NullMarked
open module dev.weft.cli {
  requires com.fasterxml.jackson.core;
  requires dev.weft;
  requires info.picocli;
  requires static jdk.compiler;
  requires static org.jspecify;
}
