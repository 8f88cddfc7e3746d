package dev.weft.internal.group;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJJ_Result;

/** Two threads each take a ticket, and count their turn in a plain field. */
@JCStressTest
@Outcome(
    id = {"1, 1, 2, 2", "2, 2, 1, 1"},
    expect = ACCEPTABLE,
    desc = "The turns came in the order of the tickets.")
@Outcome(expect = FORBIDDEN, desc = "The turns overlapped, or came in another order.")
@State
public class TicketLockStress {
  private final TicketLock lock = new TicketLock();
  private long turns;

  @Actor
  public void first(JJJJ_Result result) {
    result.r1 = lock.takeTicket();
    result.r2 = takeTurn(result.r1);
  }

  @Actor
  public void second(JJJJ_Result result) {
    result.r3 = lock.takeTicket();
    result.r4 = takeTurn(result.r3);
  }

  private long takeTurn(long ticket) {
    lock.awaitTurn(ticket, null);
    long turn = ++turns;
    lock.leave(ticket);
    return turn;
  }
}
