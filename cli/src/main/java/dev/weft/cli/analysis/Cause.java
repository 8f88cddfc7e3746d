package dev.weft.cli.analysis;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fault that does not follow from another.
 *
 * @param culprits world ranks, ascending; in a tie, all that may be at fault
 * @param call null if there is no call to point at
 * @param summary the evidence in a sentence or two
 */
public record Cause(
    Verdict verdict,
    Evidence evidence,
    List<Integer> culprits,
    boolean isTie,
    @Nullable CallName call,
    String summary) {}
