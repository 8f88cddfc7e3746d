package dev.weft.transport.verbs;

final class ReliableLinkTest extends VerbsLinkContract {
  ReliableLinkTest() {
    super(true, 1);
  }
}
