package dev.weft.internal.recorder.dump;

/** The pickle opcodes that describe plain data, under Python's names. */
final class PickleOpcode {
  static final int MARK = '(';
  static final int STOP = '.';
  static final int NONE = 'N';
  static final int BININT = 'J';
  static final int BININT1 = 'K';
  static final int BININT2 = 'M';
  static final int BINFLOAT = 'G';
  static final int BINUNICODE = 'X';
  static final int EMPTY_LIST = ']';
  static final int EMPTY_TUPLE = ')';
  static final int EMPTY_DICT = '}';
  static final int APPEND = 'a';
  static final int APPENDS = 'e';
  static final int SETITEM = 's';
  static final int SETITEMS = 'u';
  static final int TUPLE = 't';
  static final int BINGET = 'h';
  static final int LONG_BINGET = 'j';
  static final int BINPUT = 'q';
  static final int LONG_BINPUT = 'r';
  static final int PROTO = 0x80;
  static final int TUPLE1 = 0x85;
  static final int TUPLE2 = 0x86;
  static final int TUPLE3 = 0x87;
  static final int NEWTRUE = 0x88;
  static final int NEWFALSE = 0x89;
  static final int LONG1 = 0x8a;
  static final int SHORT_BINUNICODE = 0x8c;
  static final int MEMOIZE = 0x94;
  static final int FRAME = 0x95;

  private PickleOpcode() {}
}
