package dev.weft.transport.verbs;

final class UnreliableLinkTest extends VerbsLinkContract {
  UnreliableLinkTest() {
    super(false, 3);
  }
}
