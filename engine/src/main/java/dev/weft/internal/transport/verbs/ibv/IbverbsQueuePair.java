package dev.weft.internal.transport.verbs.ibv;

import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.bindings.generated.verbs.ibv_ah_attr;
import dev.weft.bindings.generated.verbs.ibv_context;
import dev.weft.bindings.generated.verbs.ibv_context_ops;
import dev.weft.bindings.generated.verbs.ibv_global_route;
import dev.weft.bindings.generated.verbs.ibv_qp;
import dev.weft.bindings.generated.verbs.ibv_qp_attr;
import dev.weft.bindings.generated.verbs.ibv_qp_cap;
import dev.weft.bindings.generated.verbs.ibv_qp_init_attr;
import dev.weft.bindings.generated.verbs.ibv_recv_wr;
import dev.weft.bindings.generated.verbs.ibv_send_wr;
import dev.weft.bindings.generated.verbs.ibv_sge;
import dev.weft.bindings.generated.verbs.ibv_wc;
import dev.weft.internal.transport.verbs.Endpoint;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import dev.weft.internal.transport.verbs.WorkCompletion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;

/** A libibverbs queue pair and its completion queue. Posting and polling allocate nothing. */
final class IbverbsQueuePair implements Fabric.QueuePair {
  private static final Errno CREATE_COMPLETION_QUEUE =
      new Errno(Verbs.ibv_create_cq$address(), Verbs.ibv_create_cq$descriptor());
  private static final Errno CREATE =
      new Errno(Verbs.ibv_create_qp$address(), Verbs.ibv_create_qp$descriptor());

  /** 0.64 ms. */
  private static final byte NOT_READY_DELAY = 12;

  private static final byte HOP_LIMIT = 64;

  private final IbverbsDevice device;
  private final boolean reliable;
  private final int firstPacket = ThreadLocalRandom.current().nextInt(1 << 24);
  private final MemorySegment completionQueue;
  private final MemorySegment queuePair;

  // The header's inline functions call through these.
  private final MemorySegment postSend;
  private final MemorySegment postReceive;
  private final MemorySegment pollQueue;

  // Automatic, because a downcall need not acquire such a scope, and they are small.
  private final Arena arena = Arena.ofAuto();
  private final MemorySegment gather = ibv_sge.allocate(arena);
  private final MemorySegment send = ibv_send_wr.allocate(arena);
  private final MemorySegment sendTarget = ibv_send_wr.wr.rdma(ibv_send_wr.wr(send));
  private final MemorySegment receive = ibv_recv_wr.allocate(arena);
  private final MemorySegment refused = arena.allocate(Verbs.C_POINTER);
  private final MemorySegment completion = ibv_wc.allocate(arena);

  IbverbsQueuePair(IbverbsDevice device, boolean reliable, int depth) {
    this.device = device;
    this.reliable = reliable;
    MemorySegment operations = ibv_context.ops(device.context);
    postSend = ibv_context_ops.post_send(operations);
    postReceive = ibv_context_ops.post_recv(operations);
    pollQueue = ibv_context_ops.poll_cq(operations);
    ibv_send_wr.sg_list(send, gather);
    ibv_send_wr.num_sge(send, 1);
    ibv_send_wr.send_flags(send, Verbs.IBV_SEND_SIGNALED());
    ibv_recv_wr.sg_list(receive, gather);
    ibv_recv_wr.num_sge(receive, 1);
    completionQueue =
        CREATE_COMPLETION_QUEUE
            .call(device.context, 2 * depth, MemorySegment.NULL, MemorySegment.NULL, 0)
            .orThrow(device.name, "ibv_create_cq");
    try {
      queuePair = create(depth);
    } catch (FabricException e) {
      Verbs.ibv_destroy_cq(completionQueue);
      throw e;
    }
    try {
      initialise();
    } catch (FabricException e) {
      close();
      throw e;
    }
  }

  @Override
  public Endpoint endpoint() {
    IbverbsPort port = device.port;
    int number = ibv_qp.qp_num(queuePair);
    return new Endpoint(
        number, firstPacket, port.lid(), port.mtu(), port.gidPrefix(), port.gidSuffix());
  }

  @Override
  public void connect(Endpoint peer) {
    try (Arena scratch = Arena.ofConfined()) {
      becomeReadyToReceive(ibv_qp_attr.allocate(scratch), peer);
      becomeReadyToSend(ibv_qp_attr.allocate(scratch));
    }
  }

  @Override
  public void postReceive(long id, long address, int bytes, int key) {
    point(address, bytes, key);
    ibv_recv_wr.wr_id(receive, id);
    int errno = ibv_context_ops.post_recv.invoke(postReceive, queuePair, receive, refused);
    Errno.check(device.name, "ibv_post_recv", errno);
  }

  @Override
  public void postSend(long id, long address, int bytes, int key) {
    point(address, bytes, key);
    post(id, Verbs.IBV_WR_SEND());
  }

  @Override
  public void postWrite(
      long id, long address, int bytes, int key, long remoteAddress, int remoteKey) {
    point(address, bytes, key);
    ibv_send_wr.wr.rdma.remote_addr(sendTarget, remoteAddress);
    ibv_send_wr.wr.rdma.rkey(sendTarget, remoteKey);
    post(id, Verbs.IBV_WR_RDMA_WRITE());
  }

  @Override
  public boolean poll(WorkCompletion into) {
    int count = ibv_context_ops.poll_cq.invoke(pollQueue, completionQueue, 1, completion);
    if (count < 0) {
      throw Errno.failure(device.name, "ibv_poll_cq", -count);
    }
    if (count > 0) {
      into.set(ibv_wc.wr_id(completion), ibv_wc.status(completion), ibv_wc.byte_len(completion));
    }
    return count > 0;
  }

  @Override
  public void close() {
    Verbs.ibv_destroy_qp(queuePair);
    Verbs.ibv_destroy_cq(completionQueue);
  }

  private MemorySegment create(int depth) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment requested = ibv_qp_init_attr.allocate(scratch);
      ibv_qp_init_attr.send_cq(requested, completionQueue);
      ibv_qp_init_attr.recv_cq(requested, completionQueue);
      ibv_qp_init_attr.qp_type(requested, reliable ? Verbs.IBV_QPT_RC() : Verbs.IBV_QPT_UC());
      MemorySegment capacity = ibv_qp_init_attr.cap(requested);
      ibv_qp_cap.max_send_wr(capacity, depth);
      ibv_qp_cap.max_recv_wr(capacity, depth);
      ibv_qp_cap.max_send_sge(capacity, 1);
      ibv_qp_cap.max_recv_sge(capacity, 1);
      MemorySegment created =
          CREATE.call(device.domain, requested).orThrow(device.name, "ibv_create_qp");
      // The driver writes back what it granted.
      int granted = Math.min(ibv_qp_cap.max_send_wr(capacity), ibv_qp_cap.max_recv_wr(capacity));
      if (granted < depth) {
        Verbs.ibv_destroy_qp(created);
        throw new FabricException(
            device.name
                + " grants queues of "
                + granted
                + " entries where "
                + depth
                + " are needed; set WEFT_VERBS_SMALL_FRAMES=1");
      }
      return created;
    }
  }

  private void initialise() {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment attributes = ibv_qp_attr.allocate(scratch);
      ibv_qp_attr.port_num(attributes, device.port.number());
      ibv_qp_attr.pkey_index(attributes, (short) device.port.partitionIndex());
      ibv_qp_attr.qp_access_flags(attributes, reliable ? Verbs.IBV_ACCESS_REMOTE_WRITE() : 0);
      int fields = Verbs.IBV_QP_PKEY_INDEX() | Verbs.IBV_QP_PORT() | Verbs.IBV_QP_ACCESS_FLAGS();
      moveTo(Verbs.IBV_QPS_INIT(), attributes, fields);
    }
  }

  private void becomeReadyToReceive(MemorySegment attributes, Endpoint peer) {
    IbverbsPort port = device.port;
    ibv_qp_attr.path_mtu(attributes, Math.min(port.mtu(), peer.mtu()));
    ibv_qp_attr.dest_qp_num(attributes, peer.number());
    ibv_qp_attr.rq_psn(attributes, peer.firstPacket());
    MemorySegment path = ibv_qp_attr.ah_attr(attributes);
    ibv_ah_attr.dlid(path, (short) peer.lid());
    ibv_ah_attr.sl(path, (byte) device.settings.serviceLevel());
    ibv_ah_attr.port_num(path, port.number());
    if (port.routed() || port.gidPrefix() != peer.gidPrefix()) {
      ibv_ah_attr.is_global(path, (byte) 1);
      MemorySegment route = ibv_ah_attr.grh(path);
      ibv_global_route.dgid(route).set(IbverbsPort.GID_HALF, 0, peer.gidPrefix());
      ibv_global_route.dgid(route).set(IbverbsPort.GID_HALF, Long.BYTES, peer.gidSuffix());
      ibv_global_route.sgid_index(route, (byte) port.gidIndex());
      ibv_global_route.hop_limit(route, HOP_LIMIT);
      ibv_global_route.traffic_class(route, (byte) device.settings.trafficClass());
    }
    int fields =
        Verbs.IBV_QP_AV()
            | Verbs.IBV_QP_PATH_MTU()
            | Verbs.IBV_QP_DEST_QPN()
            | Verbs.IBV_QP_RQ_PSN();
    if (reliable) {
      ibv_qp_attr.max_dest_rd_atomic(attributes, (byte) 1);
      ibv_qp_attr.min_rnr_timer(attributes, NOT_READY_DELAY);
      fields |= Verbs.IBV_QP_MAX_DEST_RD_ATOMIC() | Verbs.IBV_QP_MIN_RNR_TIMER();
    }
    moveTo(Verbs.IBV_QPS_RTR(), attributes, fields);
  }

  private void becomeReadyToSend(MemorySegment attributes) {
    ibv_qp_attr.sq_psn(attributes, firstPacket);
    int fields = Verbs.IBV_QP_SQ_PSN();
    if (reliable) {
      ibv_qp_attr.timeout(attributes, device.timeout);
      ibv_qp_attr.retry_cnt(attributes, (byte) device.settings.retryCount());
      ibv_qp_attr.rnr_retry(attributes, Retries.ENDLESS);
      ibv_qp_attr.max_rd_atomic(attributes, (byte) 1);
      fields |=
          Verbs.IBV_QP_TIMEOUT()
              | Verbs.IBV_QP_RETRY_CNT()
              | Verbs.IBV_QP_RNR_RETRY()
              | Verbs.IBV_QP_MAX_QP_RD_ATOMIC();
    }
    moveTo(Verbs.IBV_QPS_RTS(), attributes, fields);
  }

  private void moveTo(int state, MemorySegment attributes, int fields) {
    ibv_qp_attr.qp_state(attributes, state);
    int errno = Verbs.ibv_modify_qp(queuePair, attributes, fields | Verbs.IBV_QP_STATE());
    Errno.check(device.name, "ibv_modify_qp", errno);
  }

  private void point(long address, int bytes, int key) {
    ibv_sge.addr(gather, address);
    ibv_sge.length(gather, bytes);
    ibv_sge.lkey(gather, key);
  }

  private void post(long id, int opcode) {
    ibv_send_wr.wr_id(send, id);
    ibv_send_wr.opcode(send, opcode);
    int errno = ibv_context_ops.post_send.invoke(postSend, queuePair, send, refused);
    Errno.check(device.name, "ibv_post_send", errno);
  }
}
