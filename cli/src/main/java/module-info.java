/** The {@code weft} command. */
@org.jspecify.annotations.NullMarked
open module dev.weft.cli {
  requires com.fasterxml.jackson.core;
  requires dev.weft;
  requires info.picocli;
  requires static org.jspecify;
}
