// A PJRT plugin of four TPU cores in two slices. It prints what it is asked and what it frees, and
// aborts on a wrong struct size. MAJOR and TABLE_SIZE make it a plugin of another version.
// With ALONE, creating a client waits for ever, as for the other hosts of a slice.
// PLATFORM renames the client's platform. The first two devices are this process's, numbers 3 and 4.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pjrt_c_api.h"

#ifndef MAJOR
#define MAJOR PJRT_API_MAJOR
#endif
#ifndef TABLE_SIZE
#define TABLE_SIZE PJRT_Api_STRUCT_SIZE
#endif
#ifndef ALONE
#define ALONE 0
#endif
#ifndef PLATFORM
#define PLATFORM "tpu"
#endif
#define DEVICES 4
#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))
#define CHECK(name) \
  if (args->struct_size != PJRT_##name##_Args_STRUCT_SIZE || args->extension_start) abort()
#define TEXT(field, text) (args->field = text "-unterminated", args->field##_size = strlen(text))

struct PJRT_Error { int unused; };
struct PJRT_DeviceDescription { int id; int64_t coords[3]; PJRT_NamedValue attributes[4]; };
struct PJRT_Device { PJRT_DeviceDescription description; };
typedef struct {
  PJRT_Device devices[DEVICES];
  PJRT_Device *device_list[DEVICES];
  PJRT_DeviceDescription *description_list[DEVICES];
} System;

static int fail_kind;

static PJRT_NamedValue named(const char *name, PJRT_NamedValue_Type type, size_t count) {
  return (PJRT_NamedValue){PJRT_NamedValue_STRUCT_SIZE, NULL, name, strlen(name), type, {0}, count};
}

static void print_options(const PJRT_NamedValue *options, size_t count) {
  for (const PJRT_NamedValue *o = options; o < options + count; o++) {
    if (o->struct_size != PJRT_NamedValue_STRUCT_SIZE) abort();
    SAY("option %.*s=", (int)o->name_size, o->name);
    if (o->type == PJRT_NamedValue_kString) SAY("'%.*s'", (int)o->value_size, o->string_value);
    if (o->type == PJRT_NamedValue_kInt64) SAY("%ld", (long)o->int64_value);
    if (o->type == PJRT_NamedValue_kFloat) SAY("%.2f", o->float_value);
    if (o->type == PJRT_NamedValue_kBool) SAY("%s", o->bool_value ? "true" : "false");
    for (size_t i = 0; o->type == PJRT_NamedValue_kInt64List && i < o->value_size; i++)
      SAY("%ld;", (long)o->int64_array_value[i]);
    SAY("\n");
  }
}

static void *new_system(void) {
  System *system = calloc(1, sizeof *system);
  for (int i = 0; i < DEVICES; i++) {
    PJRT_DeviceDescription *d = &system->devices[i].description;
    system->device_list[i] = &system->devices[i];
    system->description_list[i] = d;
    *d = (PJRT_DeviceDescription){.id = i, .coords = {1, 2, 3}};
    PJRT_NamedValue *a[4];
    for (int k = 0; k < 4; k++) a[k] = &d->attributes[(k + i) % 4];  // The order varies.
    *a[0] = named("coords", PJRT_NamedValue_kInt64List, 3);
    a[0]->int64_array_value = d->coords;
    *a[1] = named("core_on_chip", PJRT_NamedValue_kInt64, 1);
    a[1]->int64_value = i % 2;
    *a[2] = named("slice_index", PJRT_NamedValue_kInt64, 1);
    a[2]->int64_value = i / 2;
    *a[3] = named("vendor", PJRT_NamedValue_kString, 4);
    a[3]->string_value = "test";
  }
  return system;
}

static PJRT_Error *release(void *object, size_t size, const char *what) {
  explicit_bzero(object, size);
  free(object);
  SAY("freed %s\n", what);
  return NULL;
}

__attribute__((constructor)) static void loaded(void) {
  const char *skip = getenv("TPU_SKIP_MDS_QUERY");
  SAY("loaded with TPU_SKIP_MDS_QUERY=%s\n", skip ? skip : "");
}

#define FUNCTION(name, ...) \
  static PJRT_Error *name(PJRT_##name##_Args *args) { CHECK(name); __VA_ARGS__; return NULL; }

static void Error_Destroy(PJRT_Error_Destroy_Args *args) {
  CHECK(Error_Destroy);
  release(args->error, sizeof(PJRT_Error), "error");
}
static void Error_Message(PJRT_Error_Message_Args *args) {
  CHECK(Error_Message);
  TEXT(message, "no such thing");
}
FUNCTION(Error_GetCode, args->code = PJRT_Error_Code_NOT_FOUND)
FUNCTION(Plugin_Initialize, SAY("initialised\n"))
FUNCTION(Client_Create, print_options(args->create_options, args->num_options);
         while (ALONE) { pause(); } args->client = new_system())
FUNCTION(Client_Destroy, release(args->client, sizeof(System), "client"))
FUNCTION(Client_PlatformName, TEXT(platform_name, PLATFORM))
FUNCTION(Client_Devices, args->devices = ((System *)args->client)->device_list;
         args->num_devices = DEVICES)
FUNCTION(Device_GetDescription, args->device_description = &args->device->description)
FUNCTION(Device_IsAddressable, args->is_addressable = args->device->description.id < 2)
FUNCTION(Device_LocalHardwareId, args->local_hardware_id = 3 + args->device->description.id % 2)
FUNCTION(DeviceDescription_Id, args->id = 10 + args->device_description->id)
FUNCTION(DeviceDescription_ProcessIndex, args->process_index = args->device_description->id / 2)
FUNCTION(DeviceDescription_Attributes, args->attributes = args->device_description->attributes;
         args->num_attributes = 4)
FUNCTION(DeviceDescription_Kind, if (fail_kind) return malloc(sizeof(PJRT_Error));
         TEXT(device_kind, "TPU7x"))
FUNCTION(TopologyDescription_Create,
         SAY("topology %.*s\n", (int)args->topology_name_size, args->topology_name);
         if (!strncmp(args->topology_name, "unknown", 7)) return malloc(sizeof(PJRT_Error));
         fail_kind = !strncmp(args->topology_name, "broken", 6);
         print_options(args->create_options, args->num_options); args->topology = new_system())
FUNCTION(TopologyDescription_Destroy, release(args->topology, sizeof(System), "topology"))
FUNCTION(TopologyDescription_PlatformName, TEXT(platform_name, "tpu"))
FUNCTION(TopologyDescription_GetDeviceDescriptions,
         args->descriptions = ((System *)args->topology)->description_list;
         args->num_descriptions = DEVICES)

#define SLOT(name) .PJRT_##name = name
static const PJRT_Api api = {
    .struct_size = TABLE_SIZE,
    .pjrt_api_version = {PJRT_Api_Version_STRUCT_SIZE, NULL, MAJOR, 40},
    SLOT(Error_Destroy), SLOT(Error_Message), SLOT(Error_GetCode), SLOT(Plugin_Initialize),
    SLOT(Client_Create), SLOT(Client_Destroy), SLOT(Client_PlatformName), SLOT(Client_Devices),
    SLOT(Device_GetDescription), SLOT(DeviceDescription_Id), SLOT(DeviceDescription_ProcessIndex),
    SLOT(DeviceDescription_Attributes), SLOT(DeviceDescription_Kind),
    SLOT(Device_IsAddressable), SLOT(Device_LocalHardwareId),
    SLOT(TopologyDescription_Create), SLOT(TopologyDescription_Destroy),
    SLOT(TopologyDescription_PlatformName), SLOT(TopologyDescription_GetDeviceDescriptions),
};

const PJRT_Api *GetPjrtApi(void) { return &api; }
