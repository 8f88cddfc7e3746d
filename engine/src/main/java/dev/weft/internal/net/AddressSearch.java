package dev.weft.internal.net;

import dev.weft.internal.net.ConnectAttempt.Setback;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds out who listens at each of several addresses, by reading their greetings. It goes through
 * them in order, again and again, and a silent one does not hold up the others. It sends nothing,
 * so an address that belongs to another program does no harm. It runs on the event loop.
 */
public final class AddressSearch {
  /** So many addresses are tried without a gap, for as long as each fails at once. */
  private static final int PROMPT = 8;

  private static final int MOST_LISTED = 12;

  /** Is told what the search finds. It ends the search by {@link #stop}. */
  public interface Listener {
    /** Returns what to report of this address, should the search go on. */
    String greeted(InetSocketAddress address, Greeting greeting);

    /** An address has been tried, and the search goes on. */
    void tried();

    void cannotOpenSocket(ShortageException shortage);
  }

  private final EventLoop loop;
  private final long gapNanos;
  private final Listener listener;
  private final long started = System.nanoTime();
  private List<Candidate> candidates = List.of();
  private EventLoop.@Nullable Timer timer;
  private boolean running;
  private int next;

  /** An address gets a head start of {@code gapNanos} on the next, which bounds the rate too. */
  public AddressSearch(EventLoop loop, long gapNanos, Listener listener) {
    this.loop = loop;
    this.gapNanos = gapNanos;
    this.listener = listener;
  }

  /** Sets the addresses, the likeliest first. What is known of those that stay is kept. */
  public void setAddresses(List<InetSocketAddress> addresses) {
    Map<InetSocketAddress, Candidate> earlier = new HashMap<>();
    for (Candidate candidate : candidates) {
      earlier.put(candidate.address, candidate);
    }
    List<Candidate> list = new ArrayList<>();
    for (InetSocketAddress address : addresses) {
      Candidate kept = earlier.remove(address);
      list.add(kept == null ? new Candidate(address) : kept);
    }
    for (Candidate dropped : earlier.values()) {
      dropped.attempt.cancel();
    }
    candidates = list;
    next = 0;
    schedule(0);
  }

  /** Starts the search, or takes it up again where it stopped. */
  public void start(long delayNanos) {
    running = true;
    schedule(delayNanos);
  }

  public void stop() {
    running = false;
    for (Candidate candidate : candidates) {
      candidate.attempt.cancel();
    }
  }

  /** Whether every address has been tried to the end at least once. */
  public boolean isComplete() {
    return candidates.stream().allMatch(candidate -> candidate.setback != null);
  }

  /** Whether there are addresses, and each one's last try ended like this. */
  public boolean allMet(Setback setback) {
    return !candidates.isEmpty() && candidates.stream().allMatch(each -> each.setback == setback);
  }

  boolean hasOpenPort() {
    return candidates.stream().anyMatch(candidate -> candidate.attempt.isOpen());
  }

  /** Whether some address may be the right one, although it has not answered. */
  boolean hasUnanswered() {
    return candidates.stream().anyMatch(each -> each.setback == Setback.NO_ANSWER);
  }

  /**
   * Records what became of an address at which the search had stopped. That still holds when the
   * search stops there again.
   */
  public void note(InetSocketAddress address, String answer) {
    for (Candidate candidate : candidates) {
      if (candidate.address.equals(address)) {
        candidate.answer = answer;
        candidate.note = answer;
      }
    }
  }

  /** A clause for each address: where it was tried from, and what it answered. */
  public List<String> report() {
    List<String> clauses = new ArrayList<>();
    for (Candidate candidate : candidates.subList(0, Math.min(candidates.size(), MOST_LISTED))) {
      clauses.add(
          LocalAddresses.showWithSource(candidate.address)
              + ": "
              + (candidate.hasGreeted
                  ? candidate.answer
                  : candidate.attempt.problemOr(candidate.answer)));
    }
    if (candidates.size() > MOST_LISTED) {
      clauses.add("and " + (candidates.size() - MOST_LISTED) + " more addresses");
    }
    return clauses;
  }

  private void schedule(long nanos) {
    if (timer != null) {
      timer.cancel();
    }
    timer = running ? loop.after(nanos, this::tryNext) : null;
  }

  private void tryNext() {
    if (!running || candidates.isEmpty()) {
      return;
    }
    schedule(Math.max(gapNanos, Connector.pauseSince(started) / candidates.size()));
    // The likeliest address must not wait for a long list to be gone through.
    Candidate first = candidates.getFirst();
    if (next % PROMPT == PROMPT - 1) {
      first.start();
    }
    Candidate due = candidates.get(next);
    next = (next + 1) % candidates.size();
    due.start();
  }

  private final class Candidate implements ConnectAttempt.Listener {
    final InetSocketAddress address;
    final ConnectAttempt attempt = new ConnectAttempt(loop, this);
    @Nullable Setback setback;
    String answer = "not tried";

    /** If so, a try that is waiting for the next greeting says nothing new. */
    boolean hasGreeted;

    @Nullable String note;

    Candidate(InetSocketAddress address) {
      this.address = address;
    }

    void start() {
      if (running && !attempt.isRunning()) {
        answer = setback == null ? "no answer" : answer;
        attempt.start(address);
      }
    }

    @Override
    public void received(FramedSocket connection, MessageDecoder frame) {
      try {
        Greeting greeting = AuthHandshake.readGreeting(frame);
        hasGreeted = true;
        // Whoever is sought does not listen there, or else the listener stops the search.
        String said = listener.greeted(address, greeting);
        failed(Setback.NO_LISTENER, running || note == null ? said : note);
      } catch (AuthHandshake.RefusedException e) {
        failed(Setback.UNUSABLE, MessageFormats.reason(e));
      }
    }

    @Override
    public void failed(Setback how, String reason) {
      attempt.cancel();
      if (setback == null && next > 0 && next < PROMPT) {
        schedule(0);
      }
      setback = how;
      answer = reason;
      if (running) {
        listener.tried();
      }
    }

    @Override
    public void cannotOpenSocket(ShortageException shortage) {
      listener.cannotOpenSocket(shortage);
    }
  }
}
