package dev.weft.internal.status;

import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Asks the ranks of one job, from any thread but the event loop's.
 *
 * @param loop carries the connections
 * @param credentials hold the job's token, or an observer's key
 * @param keyedJob the job that the key is for, or 0 if they hold the token
 * @param patience how long a rank may take to greet
 */
record ObserverClient(EventLoop loop, Credentials credentials, long keyedJob, Duration patience) {
  /** Blocks for a bounded time. The member is 0 if any will do. */
  Reply ask(List<InetSocketAddress> addresses, long member, Question.Subject subject, int forwardTo)
      throws InterruptedException {
    Question question = new Question(subject, patience.toNanos(), forwardTo);
    var request = new ConnectRequest.ToObserve(keyedJob, member);
    BlockingQueue<Reply> replies = new LinkedBlockingQueue<>();
    loop.execute(() -> new Inquiry(loop, credentials, addresses, request, question, replies::add));
    Reply reply = replies.poll(question.limitNanos() + EventLoop.STALL_NANOS, TimeUnit.NANOSECONDS);
    return reply == null ? Reply.none(Reach.NO_CONTACT, "this command is too slow to ask") : reply;
  }
}
