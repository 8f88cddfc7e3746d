package dev.weft.internal.recorder.dump;

/** The pickle opcodes that describe plain data, under Python's names. */
public final class PickleOpcode {
  public static final int MARK = '(';
  public static final int STOP = '.';
  public static final int NONE = 'N';
  public static final int BININT = 'J';
  public static final int BININT1 = 'K';
  public static final int BININT2 = 'M';
  public static final int BINFLOAT = 'G';
  public static final int BINUNICODE = 'X';
  public static final int EMPTY_LIST = ']';
  public static final int EMPTY_TUPLE = ')';
  public static final int EMPTY_DICT = '}';
  public static final int APPEND = 'a';
  public static final int APPENDS = 'e';
  public static final int SETITEM = 's';
  public static final int SETITEMS = 'u';
  public static final int TUPLE = 't';
  public static final int BINGET = 'h';
  public static final int LONG_BINGET = 'j';
  public static final int BINPUT = 'q';
  public static final int LONG_BINPUT = 'r';
  public static final int PROTO = 0x80;
  public static final int TUPLE1 = 0x85;
  public static final int TUPLE2 = 0x86;
  public static final int TUPLE3 = 0x87;
  public static final int NEWTRUE = 0x88;
  public static final int NEWFALSE = 0x89;
  public static final int LONG1 = 0x8a;
  public static final int SHORT_BINUNICODE = 0x8c;
  public static final int MEMOIZE = 0x94;
  public static final int FRAME = 0x95;

  private PickleOpcode() {}
}
