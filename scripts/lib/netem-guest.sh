# shellcheck shell=bash
# Runs inside the guest of test-netem: joins two hosts by a cable, and starts a rank on each.
set -eu

export PATH=/usr/sbin:/usr/bin
mkdir -p /run /var
ln -s /run /var/run
read -ra cases </work/cases

ip link add end0 type veth peer name end1
for host in 0 1; do
  ip netns add "host$host"
  ip link set "end$host" netns "host$host" name cable
  ip -n "host$host" address add "10.0.0.$((host + 1))/24" dev cable
  # Otherwise netem would drop many packets at once.
  ip -n "host$host" link set cable up gso_max_segs 1
  ip -n "host$host" link set lo up
done

printf -v class_path '%s:' /work/lib/*.jar
# Starting is most of the work on an emulated processor. The JVM ignores an archive that does not fit.
flags=(
  --enable-native-access=ALL-UNNAMED -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
  -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0 -XX:SharedArchiveFile=/work/rank.jsa -Xlog:disable
)
for host in 0 1; do
  WEFT_RANK=$host WEFT_WORLD_SIZE=2 WEFT_HOST_ID=host$host WEFT_COORDINATOR=10.0.0.1:29400 WEFT_TOKEN=netem \
    nsenter --net="/run/netns/host$host" /jdk/bin/java "${flags[@]}" -cp "$class_path/work/classes" \
    dev.weft.internal.transport.tcp.NetemRank "${cases[@]}" &
done
wait -n
wait -n
echo "All cases passed"
