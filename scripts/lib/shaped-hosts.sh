#!/usr/bin/env bash
# Runs a job of scripts/compare on hosts that are network namespaces, with links of 1 Gbit/s in each
# direction. Host K has the address 10.0.0.K+1 on its device "cable". Nothing outlives this script.
#
#   each HOSTS COMMAND...    runs the command on every host, with {host} replaced by K
#   first HOSTS COMMAND...   runs it on host 0
#   rsh ADDRESS WORDS...     for that command: runs a shell's line on another host
#
# The hosts meet at a switch. If DELAY_LINE names the program of delay_line.c, then two hosts are
# joined by that instead, with DELAY_MICROS and LOSS_PPM as its arguments.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

shape() {
  tc "$@" root tbf rate 1gbit burst 128kb latency 20ms
}

on_host() {
  # shellcheck disable=SC2016
  WEFT_HOST_ID=host$1 nsenter --net="/run/netns/host$1" \
    unshare --uts sh -c 'hostname "$WEFT_HOST_ID" && exec "$@"' sh "${@:2}"
}

make_hosts() {
  local host
  mount -t tmpfs none /run
  if [[ -n ${DELAY_LINE:-} ]]; then
    # It prints a line once its devices exist.
    read -r < <("$DELAY_LINE" "$DELAY_MICROS" "$LOSS_PPM" end0 end1)
  else
    ip link add switch up type bridge
  fi
  for ((host = 0; host < $1; host++)); do
    ip netns add "host$host"
    if [[ -z ${DELAY_LINE:-} ]]; then
      ip link add "port$host" up master switch type veth peer name "end$host"
      shape qdisc add dev "port$host"
    else
      # The delay line makes two system calls for each packet.
      ip link set "end$host" mtu 9000
    fi
    ip link set "end$host" netns "host$host" name cable
    ip -n "host$host" address add "10.0.0.$((host + 1))/24" dev cable
    ip -n "host$host" link set cable up
    ip -n "host$host" link set lo up
    shape -n "host$host" qdisc add dev cable
  done
}

if [[ $1 == rsh ]]; then
  on_host "$((${2##*.} - 1))" sh -c "${*:3}"
elif (($$ != 1)); then
  exec unshare --map-root-user --net --pid --mount-proc --kill-child "$0" "$@"
else
  # The first process of a namespace ignores the signals that it does not trap.
  trap 'exit 1' INT TERM
  make_hosts "$2"
  [[ $1 == each ]] && started=$2 || started=1
  command=("${@:3}")
  jobs=()
  for ((k = 0; k < started; k++)); do
    on_host "$k" "${command[@]/#\{host\}/$k}" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do
    wait "$job"
  done
fi
