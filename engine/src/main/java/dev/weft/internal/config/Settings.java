package dev.weft.internal.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one rank, in sections. A section is parsed by the step of start-up that uses it,
 * which keeps the record. So a bad value stops only a job that would use it, and RDMA can pass such
 * an error on to the other ranks. A bad value is an {@link IllegalArgumentException} that names its
 * variable.
 */
public final class Settings {
  private final Variables variables;

  /** Takes the variables of an environment, or those of a {@code Config}. */
  public Settings(Map<String, String> variables) {
    this.variables = new Variables(variables);
  }

  /** A warning for each misspelt name that the launcher has not warned of already. */
  public List<String> warnings() {
    return variables.warnings();
  }

  /** For launcher detection, which must read other programs' variables by their names. */
  public Variables launcherVariables() {
    return variables;
  }

  public JobSettings job() {
    return JobSettings.read(variables);
  }

  public AddressSettings address() {
    return AddressSettings.read(variables);
  }

  public EncryptionSetting encryption() {
    return EncryptionSetting.read(variables);
  }

  public RecorderSettings recorder() {
    return RecorderSettings.read(variables);
  }

  /** The absolute path of the folder for dumps, or null for the default. */
  public @Nullable Path traceFolder() {
    return RecorderSettings.readFolder(variables);
  }

  /** Whether every reduction must give the canonical result. */
  public boolean reproducible() {
    return variables.flag("WEFT_REPRODUCIBLE", false);
  }

  public NcclSettings nccl() {
    return NcclSettings.read(variables);
  }

  public TransportChoice transport() {
    return TransportChoice.read(variables);
  }

  /** Whether the user has chosen the transport of this name. An unknown choice is no error here. */
  public boolean insistsOn(String transport) {
    return transport.equalsIgnoreCase(variables.text(TransportChoice.VARIABLE));
  }

  /** Ranks with different host ids never share memory. It is empty if the user has set none. */
  public String hostId() {
    return Objects.requireNonNullElse(variables.text("WEFT_HOST_ID"), "");
  }

  public TcpSettings tcp() {
    return TcpSettings.read(variables);
  }

  /** Whether the user has named RDMA devices, in a list or in a device matrix. */
  public boolean namesRdmaDevices() {
    return VerbsSettings.namesDevices(variables);
  }

  public VerbsSettings verbs() {
    return VerbsSettings.read(variables);
  }

  /** This rank's RDMA devices on a switch, if it names any. A job with a matrix ignores them. */
  public List<String> switchedDevices() {
    return VerbsSettings.readDevices(variables);
  }

  public IbverbsSettings ibverbs() {
    return IbverbsSettings.read(variables);
  }

  /** The path of the PJRT plugin that finds TPUs, or null. */
  public @Nullable String tpuLibrary() {
    return variables.text("TPU_LIBRARY_PATH");
  }

  /** The files that the variables name for a rank to read. */
  public List<Path> inputFiles() {
    List<String> names = new ArrayList<>(VerbsSettings.MATRIX);
    names.add("MLX_HOSTFILE");
    return names.stream().map(variables::text).filter(Objects::nonNull).map(Path::of).toList();
  }
}
