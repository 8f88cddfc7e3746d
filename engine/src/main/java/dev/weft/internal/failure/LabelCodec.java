package dev.weft.internal.failure;

import dev.weft.internal.call.CallLabel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.ArrayList;
import java.util.List;

/** Writes and reads calls' labels in control messages. */
final class LabelCodec {
  private LabelCodec() {}

  static void encode(CallLabel label, MessageEncoder out) {
    out.putText(label.text()).putInt(label.digest());
  }

  static CallLabel decode(MessageDecoder in) {
    return new CallLabel(in.getText(), in.getInt());
  }

  static void encodeAll(List<CallLabel> labels, MessageEncoder out) {
    out.putInt(labels.size());
    for (CallLabel label : labels) {
      encode(label, out);
    }
  }

  static List<CallLabel> decodeAll(MessageDecoder in) {
    List<CallLabel> labels = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      labels.add(decode(in));
    }
    return labels;
  }
}
