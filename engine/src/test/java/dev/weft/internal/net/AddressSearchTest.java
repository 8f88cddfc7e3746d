package dev.weft.internal.net;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a search reports of an address does not depend on the moment at which it is asked. */
class AddressSearchTest implements AddressSearch.Listener {
  private static final Greeting SOUGHT = new Greeting(1, 0);

  private EventLoop loop;
  private ServerSocket server;
  private InetSocketAddress place;
  private AddressSearch search;

  @BeforeEach
  void startSearch() throws IOException {
    loop = new EventLoop("test-search");
    server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    place = (InetSocketAddress) server.getLocalSocketAddress();
    search = new AddressSearch(loop, 0, this);
    loop.execute(
        () -> {
          search.setAddresses(List.of(place));
          search.start(0);
        });
  }

  @AfterEach
  void stop() throws IOException {
    loop.stop();
    server.close();
  }

  @Test
  void anOpenPortIsCalledSilentOnlyUntilItHasGreeted() throws IOException {
    await("the search is connected", () -> onLoop(search::hasOpenPort));
    assertThat(report()).endsWith("nothing there answers as Weft");
    greetNextTry(Greeting.NOBODY);
    await("the search is connected again", () -> onLoop(search::hasOpenPort));
    assertThat(report()).endsWith(": another answers");
  }

  @Test
  void aNoteHoldsUntilSomebodyElseAnswers() throws IOException {
    greetNextTry(SOUGHT);
    assertThat(report()).endsWith(": found");
    resume("it has no room");
    greetNextTry(SOUGHT);
    assertThat(report()).endsWith(": it has no room");
    resume("it still has no room");
    greetNextTry(Greeting.NOBODY);
    assertThat(report()).endsWith(": another answers");
  }

  /** Returns once the search has read the greeting, and hung up. */
  private void greetNextTry(Greeting greeting) throws IOException {
    byte[] frame =
        new AuthHandshake(new JobToken("s3cret"), EncryptionWish.PRIVATE_PEER).greet(greeting);
    try (Socket socket = server.accept()) {
      socket.getOutputStream().write(new MessageEncoder().putBytes(frame).toBytes());
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }
  }

  private void resume(String note) {
    loop.execute(
        () -> {
          search.note(place, note);
          search.start(0);
        });
  }

  private String report() {
    return onLoop(search::report).getFirst();
  }

  private <T> T onLoop(Callable<T> question) {
    FutureTask<T> answer = new FutureTask<>(question);
    loop.execute(answer);
    return result(answer);
  }

  @Override
  public String greeted(InetSocketAddress address, Greeting greeting) {
    if (!greeting.equals(SOUGHT)) {
      return "another answers";
    }
    search.stop();
    return "found";
  }

  @Override
  public void tried() {}

  @Override
  public void cannotOpenSocket(ShortageException shortage) {
    throw shortage;
  }
}
