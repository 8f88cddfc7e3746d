package dev.weft.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.internal.net.ConnectRequest;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MembershipTest {
  private static final PeerAddress ADDRESS =
      PeerAddress.mine(List.of(InetAddress.getLoopbackAddress()), 1);
  private static final Member SELF = new Member(10, 0, 2, ADDRESS);
  private static final Member FOUNDER = new Member(11, 1, 1, ADDRESS);
  private static final Member NEWCOMER = new Member(12, 2, 3, ADDRESS);

  private final Membership membership = new Membership(7, 3, List.of(SELF, FOUNDER, NEWCOMER), 10);

  @Test
  void aPeerIsAdmittedInAnyEpochInWhichBothWereMembers() {
    Membership earlier = new Membership(7, 2, List.of(SELF, FOUNDER), 11);
    Membership current = new Membership(7, 3, List.of(SELF, FOUNDER, NEWCOMER), 12);
    assertThat(membership.senderOf(earlier.requestTo(SELF, null))).isEqualTo(FOUNDER);
    assertThat(membership.senderOf(current.requestTo(SELF, null))).isEqualTo(NEWCOMER);
  }

  @ParameterizedTest
  @CsvSource({
    "another job,                     8, 3, 2, 12, 10",
    "an epoch that is not yet known,  7, 4, 2, 12, 10",
    "an epoch before the sender's,    7, 2, 2, 12, 10",
    "an epoch before the receiver's,  7, 1, 1, 11, 10",
    "an unknown id with a known rank, 7, 3, 2, 99, 10",
    "a known id with another's rank,  7, 3, 1, 12, 10",
    "meant for another member,        7, 3, 2, 12, 11",
    "from the receiver itself,        7, 3, 0, 10, 10"
  })
  void anyOtherRequestIsRefused(String why, long job, long epoch, int rank, long from, long to) {
    assertThat(membership.senderOf(new ConnectRequest.ToMember(job, epoch, rank, from, to, null)))
        .as(why)
        .isNull();
  }

  @Test
  void noTwoMembersShareAnId() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Membership(7, 1, List.of(SELF, new Member(10, 1, 1, ADDRESS)), 10));
  }
}
