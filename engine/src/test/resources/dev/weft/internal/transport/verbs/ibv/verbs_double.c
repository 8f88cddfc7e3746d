// A stand-in for libibverbs.so.1 that prints what it is asked and moves no data. WEFT_TEST_DEVICES
// lists its devices, whose names say what they are: efa has neither RC nor UC, uc and rc have only
// that kind, iwarp is iWARP, old refuses relaxed ordering, full is out of memory, and ib has a LID.
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The header wraps these in macros.
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr

#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))
#define IS(context, kind) (strncmp((context)->device->name, kind, strlen(kind)) == 0)
#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))
#define REFUSE(code) return errno = code, NULL

enum { MOST = 16 };
static struct ibv_device devices[MOST], *list[MOST + 1];

struct ibv_device **ibv_get_device_list(int *count) {
  char *names = strdup(getenv("WEFT_TEST_DEVICES")), *rest = names, *name;
  for (*count = 0; (name = strsep(&rest, ",")); ++*count) {
    struct ibv_device *device = list[*count] = &devices[*count];
    strcpy(device->name, name);
    device->transport_type = strstr(name, "iwarp") ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
  }
  free(names);
  return list;
}

void ibv_free_device_list(struct ibv_device **unused) {}

const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  SAY("opened %s\n", device->name);
  return NEW(struct ibv_context, .device = device);
}

int ibv_close_device(struct ibv_context *context) {
  SAY("closed %s\n", context->device->name);
  return free(context), 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes) {
  attributes->phys_port_cnt = 1;
  return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *out) {
  struct ibv_port_attr *port = (struct ibv_port_attr *)out;
  port->state = IBV_PORT_ACTIVE;
  port->active_mtu = IBV_MTU_4096;
  port->gid_tbl_len = 1;
  port->pkey_tbl_len = 4;
  port->lid = IS(context, "ib") ? 7 : 0;
  port->link_layer = port->lid ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
  return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
  *gid = (union ibv_gid){.raw = {0xfe, 0x80, [15] = 1}};
  return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  return NEW(struct ibv_pd, .context = context);
}

int ibv_dealloc_pd(struct ibv_pd *domain) { return free(domain), 0; }

struct ibv_mr *ibv_reg_mr(struct ibv_pd *domain, void *address, size_t bytes, int access) {
  int relaxed = access & IBV_ACCESS_RELAXED_ORDERING;
  if (relaxed && IS(domain->context, "old")) REFUSE(EINVAL);
  SAY("registered %s %s\n", access & IBV_ACCESS_REMOTE_WRITE ? "remote" : "local",
      relaxed ? "relaxed" : "strict");
  return NEW(struct ibv_mr, .pd = domain);
}

int ibv_dereg_mr(struct ibv_mr *region) { return free(region), 0; }

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *user,
                             struct ibv_comp_channel *channel, int vector) {
  return NEW(struct ibv_cq, .context = context);
}

int ibv_destroy_cq(struct ibv_cq *queue) { return free(queue), 0; }

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted) {
  struct ibv_context *context = domain->context;
  if (IS(context, "full")) REFUSE(ENOMEM);
  if (IS(context, "efa") || IS(context, wanted->qp_type == IBV_QPT_RC ? "uc" : "rc"))
    REFUSE(EOPNOTSUPP);
  return NEW(struct ibv_qp, .context = context, .qp_type = wanted->qp_type);
}

int ibv_destroy_qp(struct ibv_qp *pair) { return free(pair), 0; }

// Like a driver, it looks only at the fields that the mask names.
int ibv_modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *to, int mask) {
  const char *kind = pair->qp_type == IBV_QPT_RC ? "RC" : "UC";
  if (mask & IBV_QP_PKEY_INDEX) SAY("%s pkey_index=%d\n", kind, to->pkey_index);
  if (mask & IBV_QP_AV) SAY("%s sl=%d\n", kind, to->ah_attr.sl);
  if (mask & IBV_QP_AV && to->ah_attr.is_global)
    SAY("%s traffic_class=%d\n", kind, to->ah_attr.grh.traffic_class);
  if (mask & IBV_QP_TIMEOUT) SAY("%s timeout=%d\n", kind, to->timeout);
  if (mask & IBV_QP_RETRY_CNT) SAY("%s retry_cnt=%d\n", kind, to->retry_cnt);
  if (mask & IBV_QP_RNR_RETRY) SAY("%s rnr_retry=%d\n", kind, to->rnr_retry);
  return 0;
}
