package dev.weft.internal.rendezvous;

import dev.weft.WeftException;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.text.MessageFormats;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Settles a job's token in the one round of the user's all-gather. A rank that was given a token
 * sends a proof of it, and any other rank sends a random token. If none was given, rank 0's random
 * token becomes the job's.
 */
final class TokenAgreement {
  private final JobToken token;
  private final @Nullable String given;
  private final List<Integer> without = new ArrayList<>();
  private final List<Integer> differing = new ArrayList<>();
  private int ranks;

  TokenAgreement(JobToken token, @Nullable String given) {
    this.token = token;
    this.given = given;
  }

  void offer(MessageEncoder message, long memberId) {
    message.putFlag(given != null);
    if (given == null) {
      message.putText(TokenSource.random());
    } else {
      token.set(given, "the setting " + JobToken.VARIABLE);
      message.putBytes(proof(memberId));
    }
  }

  void read(MessageDecoder message, int rank, long memberId) {
    ranks++;
    if (message.getFlag()) {
      byte[] theirs = message.getBytes();
      if (given != null && !MessageDigest.isEqual(proof(memberId), theirs)) {
        differing.add(rank);
      }
      return;
    }
    String offered = message.getText();
    if (offered.isEmpty()) {
      throw new MessageDecoder.MalformedException("its token is empty");
    }
    without.add(rank);
    if (rank == 0 && given == null) {
      token.set(offered, "the side channel");
    }
  }

  /** Throws on every rank unless all have one token. */
  void conclude(int rank) {
    String remedy = "; give every rank the same WEFT_TOKEN, or set it on none";
    if (!without.isEmpty() && without.size() < ranks) {
      throw new WeftException(
          "WEFT_TOKEN is set on some ranks, but not on " + MessageFormats.ranks(without) + remedy,
          without);
    }
    if (!differing.isEmpty()) {
      throw new WeftException(
          AuthHandshake.DIFFERS
              + " between rank "
              + rank
              + " and "
              + MessageFormats.ranks(differing)
              + remedy,
          differing.contains(0) ? List.of(rank) : differing);
    }
  }

  private byte[] proof(long memberId) {
    return token.sign(new MessageEncoder().putText("side channel").putLong(memberId).toBytes());
  }
}
