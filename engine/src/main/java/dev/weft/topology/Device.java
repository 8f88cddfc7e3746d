package dev.weft.topology;

import dev.weft.internal.text.Printable;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** One accelerator or CPU device, with the fields that JAX gives it. It is immutable. */
public final class Device {
  private final int id;
  private final String platform;
  private final String kind;
  private final OptionalInt processIndex;
  private final Optional<List<Integer>> coords;
  private final OptionalInt coreOnChip;
  private final OptionalInt sliceIndex;
  private final Optional<String> pciAddress;
  private final OptionalInt numaNode;
  private final List<Integer> nvlinkPeers;

  private Device(Builder builder) {
    id = builder.id;
    platform = builder.platform;
    kind = builder.kind;
    processIndex = builder.processIndex;
    coords = builder.coords;
    coreOnChip = builder.coreOnChip;
    sliceIndex = builder.sliceIndex;
    pciAddress = builder.pciAddress;
    numaNode = builder.numaNode;
    nvlinkPeers = builder.nvlinkPeers;
  }

  /**
   * Starts a device with the fields that every device has.
   *
   * @param id zero or more, and unique in its topology
   * @param platform {@code tpu}, {@code gpu}, {@code cpu} or another
   * @param kind the model exactly as its runtime spells it, such as {@code TPU v5 lite}
   * @return a builder for the optional fields
   */
  public static Builder builder(int id, String platform, String kind) {
    return new Builder(id, platform, kind);
  }

  /** {@return the number that identifies the device in its topology} */
  public int id() {
    return id;
  }

  /** {@return the platform: {@code tpu}, {@code gpu}, {@code cpu} or another} */
  public String platform() {
    return platform;
  }

  /** {@return the model, which selects the layout} */
  public String kind() {
    return kind;
  }

  /** {@return the process that drives the device, which in JAX is one per host} */
  public OptionalInt processIndex() {
    return processIndex;
  }

  /** {@return the chip's position in its slice; on a TPU, x, y and z} */
  public Optional<List<Integer>> coords() {
    return coords;
  }

  /** {@return which of its chip's cores the device is} */
  public OptionalInt coreOnChip() {
    return coreOnChip;
  }

  /** {@return the slice, which is a set of chips joined by their own links} */
  public OptionalInt sliceIndex() {
    return sliceIndex;
  }

  /** {@return the PCI address as sysfs spells it, such as {@code 0000:3b:00.0}} */
  public Optional<String> pciAddress() {
    return pciAddress;
  }

  /** {@return the NUMA node that the device is attached to} */
  public OptionalInt numaNode() {
    return numaNode;
  }

  /** {@return the ids of the devices that NVLink reaches, directly or through NVSwitch} */
  public List<Integer> nvlinkPeers() {
    return nvlinkPeers;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Device device && fields().equals(device.fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "device "
        + id
        + " ("
        + Printable.of(kind)
        + coords.map(at -> " at " + at).orElse("")
        + ")";
  }

  private List<Object> fields() {
    return List.of(
        id,
        platform,
        kind,
        processIndex,
        coords,
        coreOnChip,
        sliceIndex,
        pciAddress,
        numaNode,
        nvlinkPeers);
  }

  /** Collects a device's fields. A negative index is an {@link IllegalArgumentException}. */
  public static final class Builder {
    private final int id;
    private final String platform;
    private final String kind;
    private OptionalInt processIndex = OptionalInt.empty();
    private Optional<List<Integer>> coords = Optional.empty();
    private OptionalInt coreOnChip = OptionalInt.empty();
    private OptionalInt sliceIndex = OptionalInt.empty();
    private Optional<String> pciAddress = Optional.empty();
    private OptionalInt numaNode = OptionalInt.empty();
    private List<Integer> nvlinkPeers = List.of();

    private Builder(int id, String platform, String kind) {
      this.id = index("id", id).getAsInt();
      this.platform = Objects.requireNonNull(platform, "platform");
      this.kind = Objects.requireNonNull(kind, "kind");
    }

    /**
     * Sets {@link Device#processIndex()}.
     *
     * @param value zero or more
     * @return this builder
     */
    public Builder processIndex(int value) {
      processIndex = index("process_index", value);
      return this;
    }

    /**
     * Sets {@link Device#coords()}.
     *
     * @param values the position, which need not start at the origin
     * @return this builder
     */
    public Builder coords(int... values) {
      coords = Optional.of(Arrays.stream(values).boxed().toList());
      return this;
    }

    /**
     * Sets {@link Device#coreOnChip()}.
     *
     * @param value zero or more
     * @return this builder
     */
    public Builder coreOnChip(int value) {
      coreOnChip = index("core_on_chip", value);
      return this;
    }

    /**
     * Sets {@link Device#sliceIndex()}.
     *
     * @param value zero or more
     * @return this builder
     */
    public Builder sliceIndex(int value) {
      sliceIndex = index("slice_index", value);
      return this;
    }

    /**
     * Sets {@link Device#pciAddress()}.
     *
     * @param value the address
     * @return this builder
     */
    public Builder pciAddress(String value) {
      pciAddress = Optional.of(value);
      return this;
    }

    /**
     * Sets {@link Device#numaNode()}.
     *
     * @param value zero or more
     * @return this builder
     */
    public Builder numaNode(int value) {
      numaNode = index("numa_node", value);
      return this;
    }

    /**
     * Sets {@link Device#nvlinkPeers()}.
     *
     * @param ids the peers' ids
     * @return this builder
     */
    public Builder nvlinkPeers(int... ids) {
      nvlinkPeers = Arrays.stream(ids).boxed().toList();
      return this;
    }

    /** {@return the device} */
    public Device build() {
      return new Device(this);
    }

    private static OptionalInt index(String field, int value) {
      if (value < 0) {
        throw new IllegalArgumentException('"' + field + "\" must be 0 or more, but is " + value);
      }
      return OptionalInt.of(value);
    }
  }
}
