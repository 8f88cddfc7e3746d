package dev.weft.internal.config;

import org.jspecify.annotations.Nullable;

/**
 * Where the user wants this rank to listen.
 *
 * @param address an address or a host name
 * @param networkInterface the name of an interface, unless there is an address, which wins
 * @param ports the ports to choose from, or null to let the system choose
 */
public record AddressSettings(
    @Nullable SettingText address,
    @Nullable SettingText networkInterface,
    @Nullable PortRange ports) {
  static AddressSettings read(Variables variables) {
    SettingText address = variables.unchecked("WEFT_ADDRESS");
    return new AddressSettings(
        address,
        address == null ? variables.unchecked("WEFT_INTERFACE") : null,
        PortRange.read(variables));
  }
}
