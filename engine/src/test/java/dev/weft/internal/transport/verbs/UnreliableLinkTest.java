package dev.weft.internal.transport.verbs;

final class UnreliableLinkTest extends VerbsLinkContract {
  UnreliableLinkTest() {
    super(false, 3);
  }
}
