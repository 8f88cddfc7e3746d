# shellcheck shell=bash
# bash rdma-ranks.sh WORK [DEVICE]: runs the four JVMs of test-rdma, and stops all if one dies.

work=$1
meeting=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$meeting"' EXIT

for rank in 0 1 2 3; do
  "$JAVA_HOME/bin/java" --enable-native-access=ALL-UNNAMED -Xmx256m -XX:+UseSerialGC \
    -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:-BytecodeVerificationRemote -Djava.io.tmpdir="$meeting" \
    -cp "$work/classes:$work/lib/*" dev.weft.transport.verbs.DeviceRank "$rank" "$meeting" "${@:2}" &
  ranks+=($!)
done

while [[ -n $(jobs -pr) ]]; do
  sleep 1
  for pid in "${ranks[@]}"; do
    kill -0 "$pid" 2>/dev/null || wait "$pid" || exit 1
  done
done
