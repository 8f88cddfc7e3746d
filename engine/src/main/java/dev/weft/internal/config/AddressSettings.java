package dev.weft.internal.config;

import org.jspecify.annotations.Nullable;

/**
 * Where the user wants this rank to listen. At most one of the two is set, as an address wins.
 *
 * @param address an address or a host name
 * @param networkInterface the name of an interface
 */
public record AddressSettings(
    @Nullable SettingText address, @Nullable SettingText networkInterface) {
  static AddressSettings read(Variables variables) {
    SettingText address = variables.unchecked("WEFT_ADDRESS");
    return new AddressSettings(
        address, address == null ? variables.unchecked("WEFT_INTERFACE") : null);
  }
}
