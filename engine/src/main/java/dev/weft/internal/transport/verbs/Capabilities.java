package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.VerbsSettings;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.ArrayList;
import java.util.List;

/**
 * What a member publishes about its RDMA devices and settings.
 *
 * @param profile RC if the member insists on it, UC if it needs that, and otherwise AUTO
 * @param smallFramesOnly whether it wants even large messages to travel in 4 KiB frames
 * @param prefersRing whether it wants groups to talk to their ring neighbours only
 * @param matrixDigest tells device matrices apart; empty without one
 * @param devices the member's devices on a switch; empty with a matrix
 */
public record Capabilities(
    VerbsSettings.Profile profile,
    boolean smallFramesOnly,
    boolean prefersRing,
    String matrixDigest,
    List<String> devices) {
  /** The name under which it is published. */
  public static final String SERVICE = "verbs";

  /** Reads what a member has published. */
  public static Capabilities of(ControlChannel control, int rank) {
    MessageDecoder in = new MessageDecoder(control.description(rank, SERVICE));
    VerbsSettings.Profile profile = in.getChoice(VerbsSettings.Profile.values());
    boolean smallFramesOnly = in.getFlag();
    boolean prefersRing = in.getFlag();
    String matrixDigest = in.getText();
    List<String> devices = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      devices.add(in.getText());
    }
    return new Capabilities(profile, smallFramesOnly, prefersRing, matrixDigest, devices);
  }

  public byte[] encode() {
    MessageEncoder out = new MessageEncoder().putByte(profile.ordinal());
    out.putFlag(smallFramesOnly).putFlag(prefersRing).putText(matrixDigest).putInt(devices.size());
    for (String device : devices) {
      out.putText(device);
    }
    return out.toBytes();
  }
}
