package dev.weft.internal.discovery;

import dev.weft.bindings.generated.pjrt.Pjrt;

/** The PJRT functions that discovery calls. Each takes one struct, which starts with its size. */
enum PjrtFunction {
  ERROR_DESTROY("PJRT_Error_Destroy", Pjrt.PJRT_Error_Destroy_Args_STRUCT_SIZE()),
  ERROR_MESSAGE("PJRT_Error_Message", Pjrt.PJRT_Error_Message_Args_STRUCT_SIZE()),
  ERROR_CODE("PJRT_Error_GetCode", Pjrt.PJRT_Error_GetCode_Args_STRUCT_SIZE()),
  INITIALIZE("PJRT_Plugin_Initialize", Pjrt.PJRT_Plugin_Initialize_Args_STRUCT_SIZE()),
  CLIENT_CREATE("PJRT_Client_Create", Pjrt.PJRT_Client_Create_Args_STRUCT_SIZE()),
  CLIENT_DESTROY("PJRT_Client_Destroy", Pjrt.PJRT_Client_Destroy_Args_STRUCT_SIZE()),
  CLIENT_PLATFORM("PJRT_Client_PlatformName", Pjrt.PJRT_Client_PlatformName_Args_STRUCT_SIZE()),
  CLIENT_DEVICES("PJRT_Client_Devices", Pjrt.PJRT_Client_Devices_Args_STRUCT_SIZE()),
  DEVICE_DESCRIPTION(
      "PJRT_Device_GetDescription", Pjrt.PJRT_Device_GetDescription_Args_STRUCT_SIZE()),
  ADDRESSABLE("PJRT_Device_IsAddressable", Pjrt.PJRT_Device_IsAddressable_Args_STRUCT_SIZE()),
  HARDWARE_ID("PJRT_Device_LocalHardwareId", Pjrt.PJRT_Device_LocalHardwareId_Args_STRUCT_SIZE()),
  ID("PJRT_DeviceDescription_Id", Pjrt.PJRT_DeviceDescription_Id_Args_STRUCT_SIZE()),
  PROCESS_INDEX(
      "PJRT_DeviceDescription_ProcessIndex",
      Pjrt.PJRT_DeviceDescription_ProcessIndex_Args_STRUCT_SIZE()),
  ATTRIBUTES(
      "PJRT_DeviceDescription_Attributes",
      Pjrt.PJRT_DeviceDescription_Attributes_Args_STRUCT_SIZE()),
  KIND("PJRT_DeviceDescription_Kind", Pjrt.PJRT_DeviceDescription_Kind_Args_STRUCT_SIZE()),
  TOPOLOGY_CREATE(
      "PJRT_TopologyDescription_Create", Pjrt.PJRT_TopologyDescription_Create_Args_STRUCT_SIZE()),
  TOPOLOGY_DESTROY(
      "PJRT_TopologyDescription_Destroy", Pjrt.PJRT_TopologyDescription_Destroy_Args_STRUCT_SIZE()),
  TOPOLOGY_PLATFORM(
      "PJRT_TopologyDescription_PlatformName",
      Pjrt.PJRT_TopologyDescription_PlatformName_Args_STRUCT_SIZE()),
  TOPOLOGY_DEVICES(
      "PJRT_TopologyDescription_GetDeviceDescriptions",
      Pjrt.PJRT_TopologyDescription_GetDeviceDescriptions_Args_STRUCT_SIZE());

  /** The function's field in the plugin's table. */
  final String field;

  /** The size of the arguments without trailing padding, from which a plugin tells our version. */
  final int structSize;

  PjrtFunction(String field, int structSize) {
    this.field = field;
    this.structSize = structSize;
  }
}
