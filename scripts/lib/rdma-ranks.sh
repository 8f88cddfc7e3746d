# shellcheck shell=bash
# bash rdma-ranks.sh WORK [DEVICE]: runs the four JVMs of test-rdma, and stops all if one dies.

work=$1
meeting=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$meeting"' EXIT

jars=("$work"/lib/*.jar)
printf -v class_path '%s:' "${jars[@]}"
# Starting is most of the work on an emulated processor. The JVM ignores an archive that does not fit.
flags=(
  --enable-native-access=ALL-UNNAMED -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
  -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote
  -XX:ArchiveRelocationMode=0 -Xlog:disable -Djava.io.tmpdir="$meeting"
)
[[ ! -e $work/rank.jsa ]] || flags+=(-XX:SharedArchiveFile="$work/rank.jsa")

for rank in 0 1 2 3; do
  "$JAVA_HOME/bin/java" "${flags[@]}" -cp "$class_path$work/classes" \
    dev.weft.internal.transport.verbs.DeviceRank "$rank" "$meeting" "${@:2}" &
  ranks+=($!)
done

while [[ -n $(jobs -pr) ]]; do
  sleep 2
  for pid in "${ranks[@]}"; do
    kill -0 "$pid" 2>/dev/null || wait "$pid" || exit 1
  done
done
