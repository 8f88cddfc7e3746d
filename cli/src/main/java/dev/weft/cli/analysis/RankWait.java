package dev.weft.cli.analysis;

import java.util.List;

/** These world ranks are held up in a call by the awaited ones, which are none if all have come. */
public record RankWait(List<Integer> ranks, CallName call, List<Integer> awaited) {}
