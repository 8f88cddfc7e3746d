package dev.weft.internal.transport.verbs;

final class ReliableLinkTest extends VerbsLinkContract {
  ReliableLinkTest() {
    super(true, 1);
  }
}
