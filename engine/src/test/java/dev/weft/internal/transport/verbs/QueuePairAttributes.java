package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.verbs.Workload.check;

import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.bindings.generated.verbs.ibv_ah_attr;
import dev.weft.bindings.generated.verbs.ibv_global_route;
import dev.weft.bindings.generated.verbs.ibv_qp_attr;
import dev.weft.bindings.generated.verbs.ibv_qp_init_attr;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;

/** What the driver says of a real queue pair. Soft-RoCE does not keep the service level. */
record QueuePairAttributes(int trafficClass, int partitionIndex, int timeout, int retryCount) {
  static QueuePairAttributes of(Fabric.QueuePair queuePair) {
    try (Arena arena = Arena.ofConfined()) {
      Field field = queuePair.getClass().getDeclaredField("queuePair");
      field.setAccessible(true);
      MemorySegment handle = (MemorySegment) field.get(queuePair);
      MemorySegment found = ibv_qp_attr.allocate(arena);
      int wanted =
          Verbs.IBV_QP_AV()
              | Verbs.IBV_QP_PKEY_INDEX()
              | Verbs.IBV_QP_TIMEOUT()
              | Verbs.IBV_QP_RETRY_CNT();
      int errno = Verbs.ibv_query_qp(handle, found, wanted, ibv_qp_init_attr.allocate(arena));
      check(errno == 0, "ibv_query_qp succeeds, and not with errno " + errno);
      MemorySegment route = ibv_ah_attr.grh(ibv_qp_attr.ah_attr(found));
      return new QueuePairAttributes(
          Byte.toUnsignedInt(ibv_global_route.traffic_class(route)),
          ibv_qp_attr.pkey_index(found),
          ibv_qp_attr.timeout(found),
          ibv_qp_attr.retry_cnt(found));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the adapter's handle has moved", e);
    }
  }
}
