package dev.weft.internal.status;

import dev.weft.Config;
import dev.weft.internal.config.EncryptionSetting;
import dev.weft.internal.config.Settings;
import dev.weft.internal.net.AddressSearch;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.RendezvousAddress;
import dev.weft.internal.rendezvous.TokenSource;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** Finds running jobs, and the secret that each of them asks for. Closing it ends their use. */
public final class JobLocator implements AutoCloseable {
  private static final long ADDRESS_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private static final String SECRET_HELP =
      "set WEFT_TOKEN to the job's. A job that one weft command started has a secret of its own:"
          + " run weft status without an address, as the job's user, on a host that has one of its ranks";

  private record Greeted(InetSocketAddress address, Greeting greeting) {}

  private final Config config;
  private final Settings settings;
  private final Duration patience;
  private final EventLoop loop;

  /** The settings give the token and the encryption. A rank may take {@code patience} to greet. */
  public JobLocator(Config config, Duration patience) throws IOException {
    this.config = config;
    this.patience = patience;
    settings = new Settings(config.variables());
    var unused = settings.encryption();
    loop = new EventLoop("weft-observer");
  }

  /** The jobs in which this user has a rank on this host. */
  public List<ObservedJob> onThisHost() throws IOException {
    List<ObservedJob> jobs = new ArrayList<>();
    for (JobListing.Entry entry : JobListing.find()) {
      Membership members = entry.members();
      InetSocketAddress own =
          ObservedJob.seenFrom(InetAddress.getLoopbackAddress(), members.self()).getFirst();
      jobs.add(new ObservedJob(clientOf(entry), members, own));
    }
    return jobs;
  }

  /**
   * The job that has a member, or its coordinator, at {@code host:port}.
   *
   * @param origin where the address came from, for errors
   * @throws IOException with the cause and the remedy, if no job there can be observed
   */
  public ObservedJob at(String address, String origin) throws IOException, InterruptedException {
    Greeted found = greet(RendezvousAddress.At.parse(address, origin), address);
    ObserverClient client = clientFor(found.greeting.member());
    Reply reply = client.ask(List.of(found.address), 0, Question.Subject.MEMBERS, Question.NOBODY);
    if (reply.reason().startsWith(AuthHandshake.DIFFERS)) {
      throw new IOException(
          ("the job at " + address + " refused the secret from ")
              + (client.credentials().token().origin() + "; " + SECRET_HELP));
    } else if (!reply.isAnswer()) {
      throw new IOException("the rank at " + address + " cannot be asked: " + reply.reason());
    }
    return new ObservedJob(client, MemberList.decode(reply.answer()), found.address);
  }

  /** Whether the settings hold a token which is not that of this job of the user's own. */
  public boolean hasWrongTokenFor(ObservedJob job) throws IOException {
    return TokenSource.isGiven(config) && job.isListedWithOtherThan(TokenSource.load(config));
  }

  /** The member is known before any secret is tried, as a rank logs each wrong one. */
  private ObserverClient clientFor(long member) throws IOException {
    if (!TokenSource.isGiven(config)) {
      for (JobListing.Entry entry : JobListing.find()) {
        Membership members = entry.members();
        if (IntStream.range(0, members.size()).anyMatch(r -> members.member(r).id() == member)) {
          return clientOf(entry);
        }
      }
    }
    JobToken token = TokenSource.existing(config);
    if (token == null) {
      throw new IOException(
          "the job's secret is needed, and there is no ~/"
              + JobToken.FILE_NAME
              + "; "
              + SECRET_HELP);
    }
    return new ObserverClient(loop, new Credentials(token, settings.encryption()), 0, patience);
  }

  private ObserverClient clientOf(JobListing.Entry entry) {
    EncryptionSetting own = settings.encryption();
    Credentials credentials =
        new Credentials(entry.key(), own == EncryptionSetting.AUTO ? entry.encryption() : own);
    return new ObserverClient(loop, credentials, entry.members().jobId(), patience);
  }

  /** Finds the first of a name's addresses at which a process of Weft greets. */
  private Greeted greet(RendezvousAddress.At at, String typed)
      throws IOException, InterruptedException {
    List<InetSocketAddress> addresses = new ArrayList<>();
    try {
      for (InetAddress address : InetAddress.getAllByName(at.hosts().getFirst())) {
        addresses.add(new InetSocketAddress(address, at.ports().getFirst()));
      }
    } catch (UnknownHostException e) {
      throw new IOException("the host of " + typed + " is not known; check its spelling", e);
    }
    CompletableFuture<Greeted> result = new CompletableFuture<>();
    loop.execute(() -> new GreetingSearch(result).start(addresses));
    try {
      return result.get();
    } catch (ExecutionException e) {
      throw new IOException(
          ("no rank answers at " + typed + " (" + Objects.requireNonNull(e.getCause()).getMessage())
              + "); give the job's WEFT_COORDINATOR or the address of a rank that runs",
          e);
    }
  }

  @Override
  public void close() {
    loop.stop();
  }

  private final class GreetingSearch implements AddressSearch.Listener {
    private final AddressSearch search = new AddressSearch(loop, ADDRESS_GAP_NANOS, this);
    private final CompletableFuture<Greeted> result;

    GreetingSearch(CompletableFuture<Greeted> result) {
      this.result = result;
    }

    void start(List<InetSocketAddress> addresses) {
      search.setAddresses(addresses);
      search.start(0);
      loop.after(patience.toNanos(), this::giveUp);
    }

    @Override
    public String greeted(InetSocketAddress address, Greeting greeting) {
      search.stop();
      result.complete(new Greeted(address, greeting));
      return "a rank answered";
    }

    @Override
    public void tried() {
      if (search.isComplete()) {
        giveUp();
      }
    }

    @Override
    public void cannotOpenSocket(ShortageException shortage) {
      search.stop();
      result.completeExceptionally(shortage);
    }

    private void giveUp() {
      result.completeExceptionally(new IOException(String.join("; ", search.report())));
      search.stop();
    }
  }
}
