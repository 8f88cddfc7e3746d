package dev.weft.cli.dump;

/** A file is not a readable dump. The message is the reason alone, without the file's name. */
final class BadDumpException extends Exception {
  private static final long serialVersionUID = 1L;

  BadDumpException(String reason) {
    super(reason, null, false, false);
  }
}
