package dev.weft.recorder.dump;

/** One frame of a stack, which is listed innermost first. */
public record Frame(String name, String file, long line) {}
