// Both the CUDA driver and NVML of a host with six GPUs, A to F, on buses 0xA0 to 0xA5. CUDA shows
// five of them in reverse order, and hides F. A has NVLinks to B and F, and one to C that is down.
// C and D are on NVSwitch, and E has no NVLink.
#include <cuda.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>

enum { A, B, C, D, E, F, GPUS, SWITCH, NONE };
static const int remote[GPUS][3] = {{B, F, C},          {NONE, A, NONE},    {SWITCH, SWITCH, A},
                                    {SWITCH, NONE, NONE}, {NONE, NONE, NONE}, {A, NONE, NONE}};

CUresult cuInit(unsigned flags) { return getenv("NO_GPU") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = "CUDA_ERROR_NO_DEVICE";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) {
  *count = GPUS - 1;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = E - ordinal;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  snprintf(name, length, "GPU %c", 'A' + device);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetPCIBusId(char *address, int length, CUdevice device) {
  snprintf(address, length, "0000:%02X:00.0", 0xA0 + device);
  return CUDA_SUCCESS;
}

static int gpu(nvmlDevice_t device) { return (int)((size_t)device - 1); }
static nvmlReturn_t locate(int index, nvmlPciInfo_t *pci) {
  *pci = (nvmlPciInfo_t){.bus = 0xA0 + index};
  snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT,
           NVML_DEVICE_PCI_BUS_ID_FMT_ARGS(pci));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit(void) {
  return getenv("NO_NVML") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}
nvmlReturn_t nvmlShutdown(void) {
  puts("NVML shut down");
  fflush(stdout);
  return NVML_SUCCESS;
}
const char *nvmlErrorString(nvmlReturn_t result) { return "Driver Not Loaded"; }
nvmlReturn_t nvmlDeviceGetCount(unsigned *count) {
  *count = GPUS;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
  if (index == F) return NVML_ERROR_NO_PERMISSION;
  *device = (nvmlDevice_t)((size_t)index + 1);
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *pci) {
  return locate(gpu(device), pci);
}
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *up) {
  if (link > 2 || remote[gpu(device)][link] == NONE) return NVML_ERROR_NOT_SUPPORTED;
  *up = link == 2 ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *type) {
  int on_switch = remote[gpu(device)][link] == SWITCH;
  *type = on_switch ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device, unsigned link,
                                              nvmlPciInfo_t *pci) {
  return locate(remote[gpu(device)][link], pci);
}
