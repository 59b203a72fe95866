#!/bin/bash
# Plays the hardware of one test host, for as long as its standard input stays open. So the host ends with the
# test's process, however that ends. Its mounts and its disk exist only in namespaces that end with it.
# Usage: machine.sh STEP [OPTION OF systemd-nspawn...], with the rest in the variables that host.ts sets.
set -eu
step=$1
shift
disk=/run/disk

remove_cgroup() { find "$1" -depth -type d -delete 2>/dev/null; }

case $step in
supervise)
  for hierarchy in $HIERARCHIES; do
    # What a supervisor that was itself killed has left is empty.
    for old in "$hierarchy"/brine-test-*; do
      [ -e "/proc/${old##*-}" ] || remove_cgroup "$old" || true
    done
  done
  export CGROUP=brine-test-$$
  trap '' PIPE
  unshare --mount --pid --fork --kill-child --mount-proc bash "$0" power "$@" 4<"$SWITCH" || true
  for hierarchy in $HIERARCHIES; do
    for _ in {1..300}; do
      [ -e "$hierarchy/$CGROUP" ] || break
      remove_cgroup "$hierarchy/$CGROUP" || sleep 0.1
    done
  done
  ;;

power)
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir -p $disk /run/upper /run/work /run/systemd/nspawn
  mount -t overlay -o "lowerdir=$LOWER,upperdir=/run/upper,workdir=/run/work" overlay $disk
  echo "$NAME" >$disk/etc/hostname
  printf '127.0.0.1 localhost\n%s\n' "$NEIGHBOURS" >$disk/etc/hosts
  tr -d - </proc/sys/kernel/random/uuid >$disk/etc/machine-id
  # When this process ends, the kernel ends every other in its namespace.
  trap exit USR1
  (
    trap 'kill -USR1 1' EXIT
    for ((boot = 1; ; boot++)); do
      code=0
      BOOT=$boot unshare --net bash "$0" boot "$@" || code=$?
      # 133 is a reboot.
      [ $code = 133 ] || touch "$OFF"
      while [ -e "$OFF" ]; do sleep 0.1; done
    done
  ) &
  cat >/dev/null <&0 &
  wait $!
  ;;

boot)
  for hierarchy in $HIERARCHIES; do
    mkdir -p "$hierarchy/$CGROUP/$BOOT"
    echo $$ >"$hierarchy/$CGROUP/$BOOT/cgroup.procs"
  done
  switch=/proc/self/fd/4
  nsenter --net=$switch ip link delete "$PORT" 2>/dev/null || true
  ip link add eth0 address "$MAC" type veth peer name "$PORT" netns $switch
  nsenter --net=$switch ip link set "$PORT" master switch up
  ip address add "$ADDRESS/24" dev eth0
  ip link set eth0 up
  ip link set lo up
  root=${LOWER##*:}
  libraries=("$root"/usr/lib/*/systemd)
  LD_LIBRARY_PATH=${libraries[0]} exec "$root/usr/bin/systemd-nspawn" --boot --directory=$disk \
    --machine="$NAME" --register=no --keep-unit --private-network --network-namespace-path=/proc/$$/ns/net \
    --resolv-conf=off --timezone=off --link-journal=no --console=read-only "$@" 4<&-
  ;;
esac
