package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.Group;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * What a rank tells the others of a new group.
 *
 * @param random rank 0's names the group
 * @param seniority the groups in which this rank has got its state so far
 * @param declaration a checksum of the state and the settings that it has declared
 * @param steps the argument of its current run
 * @param committed the commit that it holds
 * @param prepared the commit that it was about to make
 * @param progress what it knows of the job as a whole
 * @param hasReturned whether it has been evicted since it last got its state
 * @param isLeaving whether it has been asked to leave
 * @param isExhausted whether its tries are used up
 * @param ownFailure its latest failure, if that was its own
 */
record MemberReport(
    long random,
    long seniority,
    long declaration,
    long steps,
    CommitId committed,
    CommitId prepared,
    JobProgress progress,
    boolean hasReturned,
    boolean isLeaving,
    boolean isExhausted,
    String ownFailure) {
  private static final int MOST_FIXED_BYTES = 128;

  /** Returns every rank's report. */
  List<MemberReport> exchange(Group group) {
    byte[] text = ownFailure.getBytes(UTF_8);
    ByteBuffer out = ByteBuffer.allocate(MOST_FIXED_BYTES + text.length);
    out.putLong(random).putLong(seniority).putLong(declaration).putLong(steps);
    for (CommitId id : List.of(committed, prepared)) {
      out.putLong(id.group()).putLong(id.step()).putInt(id.size());
    }
    out.putLong(progress.reached()).putLong(progress.finished());
    out.putLong(progress.stopAt()).putLong(progress.saved());
    for (boolean flag : List.of(hasReturned, isLeaving, isExhausted)) {
      out.put((byte) (flag ? 1 : 0));
    }
    out.putInt(text.length).put(text);
    return group.allGatherBytes(out.array()).stream().map(MemberReport::decode).toList();
  }

  private static MemberReport decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new MemberReport(
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        new CommitId(in.getLong(), in.getLong(), in.getInt()),
        new CommitId(in.getLong(), in.getLong(), in.getInt()),
        new JobProgress(in.getLong(), in.getLong(), in.getLong(), in.getLong()),
        in.get() != 0,
        in.get() != 0,
        in.get() != 0,
        text(in));
  }

  private static String text(ByteBuffer in) {
    byte[] text = new byte[in.getInt()];
    in.get(text);
    return new String(text, UTF_8);
  }
}
