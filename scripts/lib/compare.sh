# shellcheck shell=bash
# Finds the peers of the comparison, prepares their workers, and starts Compare. A checkout and a
# bundle share this file. They set weft_root, weft_class_path and scratch, an empty folder.
# shellcheck disable=SC2154

properties=()
findings=()

refuse() {
  echo "compare: $*" >&2
  exit 2
}

# found KEY VALUE
found() {
  properties+=("-Dcompare.$1=$2")
  findings+=("found $1: $2")
}

# missing KEY REASON
missing() {
  findings+=("missing $1: $2")
}

# find_mpiexec KEY SIGN VARIABLE: sets mpiexec and mpicc for the MPI whose launcher's version has SIGN
# in it. It looks in the folder that VARIABLE names, or else on the PATH, where Debian adds the key to
# the programs' names.
find_mpiexec() {
  local home=${!3:-} suffix
  for suffix in ".$1" ''; do
    mpiexec=$(command -v "${home:+$home/bin/}mpiexec$suffix") || continue
    mpicc=${mpiexec%/*}/mpicc$suffix
    [[ $("$mpiexec" --version 2>&1) =~ $2 ]] && return
  done
  [[ -z $home ]] || refuse "$3 is $home, which has no bin/mpiexec of $1"
  return 1
}

# each_mpi FUNCTION: calls it with the arguments of find_mpiexec.
each_mpi() {
  "$1" openmpi 'Open MPI|OpenRTE' OPENMPI_HOME
  "$1" mpich HYDRA MPICH_HOME
}

# compile NAME SOURCE FLAGS...
compile() {
  command -v "${CC:-cc}" >/dev/null &&
    "${CC:-cc}" -Wall -Wextra -o "$scratch/$1" "$weft_root/jmh/src/main/c/$2" "${@:3}"
}

compile_delay_line() {
  compile delay_line delay_line.c -O2
}

# The worker needs no toolkit, only the headers and the stub that scripts/fetch-headers has fetched.
compile_nccl_worker() {
  local native=${XDG_CACHE_HOME:-${HOME:-}/.cache}/weft/native
  [[ -f $native/include/nccl.h ]] &&
    compile nccl nccl_worker.c -O2 -isystem "$native/include" -L "$native/stubs" -l:libcuda.so.1 -ldl
}

# use_prebuilt NAME [LIBRARIES]: takes a bundle's own copy of a program, if that loads here.
use_prebuilt() {
  local program=$weft_root/prebuilt/$1 path=${2:-}${2:+${LD_LIBRARY_PATH:+:}}${LD_LIBRARY_PATH:-} loaded
  [[ -x $program ]] &&
    loaded=$(LD_LIBRARY_PATH=$path LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 "$program" 2>&1) &&
    [[ $loaded != *'not found'* && $loaded != *'undefined symbol'* ]] || return 1
  printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$path" "$program" >"$scratch/$1"
  chmod +x "$scratch/$1"
}

find_mpi() {
  local home=${!3:-} problem
  if ! find_mpiexec "$@"; then
    missing "$1" "no mpiexec of it is on the PATH, and $3 is not set"
  elif { [[ -x $mpicc ]] && command -v "${CC:-cc}" >/dev/null &&
    OMPI_CC=${CC:-cc} MPICH_CC=${CC:-cc} "$mpicc" -O3 -Wall -Wextra ${home:+"-Wl,-rpath,$home/lib"} \
      -o "$scratch/$1" "$weft_root/jmh/src/main/c/mpi_worker.c"; } ||
    use_prebuilt "$1" "${mpiexec%/*}/../lib"; then
    found "$1" "$mpiexec"
  else
    problem="$mpiexec has no working mpicc; install its development package and a C compiler"
    [[ -z $home ]] || refuse "$problem"
    echo "compare: $problem" >&2
    missing "$1" "$problem"
  fi
}

find_gloo() {
  local python=${GLOO_PYTHON:-python3}
  if "$python" -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))' 2>/dev/null; then
    found gloo "$python"
  elif [[ -n ${GLOO_PYTHON:-} ]]; then
    refuse "GLOO_PYTHON is $python, which is not a Python with PyTorch"
  else
    missing gloo "there is no python3 with PyTorch, and GLOO_PYTHON is not set"
  fi
}

find_baseline() {
  [[ -n ${BASELINE_HOME:-} ]] || return 0
  # This also builds it, which must not count towards its first launch.
  "$BASELINE_HOME/scripts/weft" --version >/dev/null ||
    refuse "BASELINE_HOME is $BASELINE_HOME, which is not a checkout of Weft that builds"
  found baseline "$BASELINE_HOME/scripts/weft"
}

# Prints what the cases between hosts lack on this machine, if anything.
prepare_hosts() {
  if ! PATH=$PATH:/usr/sbin:/sbin command -v tc >/dev/null; then
    echo "tc, from the package iproute2"
  elif ! "$weft_root/scripts/lib/shaped-hosts.sh" first 1 true 2>/dev/null; then
    echo "the right to make network namespaces, and a kernel with veth, bridge and tbf"
  elif ! compile_delay_line && ! use_prebuilt delay_line; then
    echo "a C compiler"
  fi
}

# The first two CPUs that this process may use, for the cases with more ranks than cores.
two_cores() {
  command -v taskset >/dev/null || return 0
  awk '/^Cpus_allowed_list/ { split($2, cpu, /[-,]/); print $2 ~ /^[0-9]+-/ ? cpu[1] "," cpu[1] + 1 : \
    cpu[1] (2 in cpu ? "," cpu[2] : "") }' /proc/self/status
}

compile_weft_workers() {
  javac -J-XX:TieredStopAtLevel=1 -proc:none -nowarn -cp "$weft_class_path" -d "$scratch/classes" \
    "$weft_root"/jmh/src/main/java/dev/weft/jmh/compare/*.java
}

# compare ARGS...: expects Weft's workers in $scratch/classes.
compare() {
  local obstacle
  each_mpi find_mpi
  find_gloo
  find_baseline
  obstacle=$(prepare_hosts)
  [[ -z $obstacle ]] || missing namespaces "it needs $obstacle"
  if compile_nccl_worker || use_prebuilt nccl; then
    properties+=("-Dcompare.nccl-worker=$scratch/nccl")
  fi
  if [[ " $* " == *' --found '* ]]; then
    printf '%s\n' "${findings[@]}"
    return
  fi
  java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED \
    "-Dcompare.cores=$(two_cores)" "-Dcompare.obstacle=$obstacle" ${properties[@]+"${properties[@]}"} \
    -cp "$weft_class_path:$scratch/classes" dev.weft.jmh.compare.Compare "$weft_root" "$scratch" "$@"
}
