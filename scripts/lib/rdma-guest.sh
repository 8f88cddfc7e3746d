# shellcheck shell=bash
# Runs inside the guest of test-rdma: lays Soft-RoCE cables, then starts the ranks.
set -eu

export PATH=/usr/sbin:/usr/bin JAVA_HOME=/jdk

# UC loses whatever the kernel drops, so its queues are made deep and no address is ever resolved.
echo 100000 >/proc/sys/net/core/netdev_max_backlog
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up

# end RANK PEER CABLE: configures one end of a cable. Its GID is its link-local address.
end() {
  echo "link set n$1$2$3 address 02:00:00:00:0$3:$1$2 mtu 9000 up"
  echo "neighbour add fe80::ff:fe00:$3$2$1 lladdr 02:00:00:00:0$3:$2$1 dev n$1$2$3 nud permanent"
  echo "link add r$1$2$3 type rxe netdev n$1$2$3" >&3
}

# A ring of four ranks with two cables on each side, and a chord that makes 0, 1 and 2 a mesh.
{
  for cable in 01a 01b 12a 12b 23a 23b 03a 03b 02a; do
    one=${cable:0:1} other=${cable:1:1} letter=${cable:2}
    echo "link add n$one$other$letter type veth peer name n$other$one$letter"
    end "$one" "$other" "$letter"
    end "$other" "$one" "$letter"
  done
} >/tmp/links 3>/tmp/devices

# One device with an IPv4 GID, which all ranks share, stands for a switch. Made first, it is the
# one that a rank finds when none is named.
ip link add nswitch type dummy
ip address add 192.0.2.1/24 dev nswitch
ip link set nswitch up
rdma link add rswitch type rxe netdev nswitch

ip -batch /tmp/links
rdma -b /tmp/devices

# A port comes up, and gets its GID, some time after it is made.
for port in /sys/class/infiniband/*/ports/1; do
  until [[ $(<"$port/state") == *ACTIVE && $(<"$port/gids/0") == fe80:*fe* ]]; do
    sleep 0.2
  done
done

echo "test-rdma: the cables are up"

# Without this capability even root is held to the memlock limit, which one case lowers.
ulimit -l unlimited
setpriv --bounding-set=-ipc_lock bash /work/rdma-ranks.sh /work
