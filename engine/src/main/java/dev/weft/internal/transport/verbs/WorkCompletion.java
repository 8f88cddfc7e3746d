package dev.weft.internal.transport.verbs;

import java.util.List;

/** The outcome of one request. Reused from poll to poll, so that polling allocates nothing. */
public final class WorkCompletion {
  public static final int SUCCESS = 0;
  public static final int LENGTH_ERROR = 1;
  public static final int PROTECTION_ERROR = 4;
  public static final int FLUSHED = 5;
  public static final int REMOTE_ACCESS_ERROR = 10;
  public static final int RETRIES_EXCEEDED = 12;

  /** In the order of {@code enum ibv_wc_status}. */
  private static final List<String> MEANINGS =
      List.of(
          "success",
          "local length error",
          "local queue pair error",
          "local EE context error",
          "local protection error",
          "request flushed",
          "memory window error",
          "bad response",
          "local access error",
          "remote invalid request",
          "remote access error",
          "remote operation error",
          "retries exceeded; check the cable and the peer",
          "receiver-not-ready retries exceeded");

  long id;
  int status;

  /** The length of a received message. */
  int bytes;

  public void set(long id, int status, int bytes) {
    this.id = id;
    this.status = status;
    this.bytes = bytes;
  }

  public long id() {
    return id;
  }

  public int status() {
    return status;
  }

  String describeStatus() {
    boolean known = status >= 0 && status < MEANINGS.size();
    return "status " + status + (known ? " (" + MEANINGS.get(status) + ")" : "");
  }

  /** A failed completion does not say what its request was, so the caller tells by the id. */
  public String describeFailure(String operation, String device) {
    return operation + " on " + device + " completed with " + describeStatus();
  }
}
