# shellcheck shell=bash
# Prepares a guest that has no network card: Debian's kernel, and this host's /usr and JDK, read-only.
# The caller adds the modules that it needs to guest_modules. The cache keeps only those, so each list
# of modules needs a guest_cache of its own.

guest_modules=(virtio_pci 9pnet_virtio 9p)
guest_cache=${XDG_CACHE_HOME:-$HOME/.cache}/weft/kernels

cannot_boot() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# require_guest_tools TOOL...: checks for these too.
require_guest_tools() {
  local tool packages='qemu-system-x86 busybox-static cpio kmod iproute2'
  PATH=$PATH:/usr/sbin:/sbin
  [[ $(uname -sm) == 'Linux x86_64' ]] || cannot_boot "the guest needs an x86-64 Linux host"
  for tool in qemu-system-x86_64 busybox cpio depmod modprobe ip "$@"; do
    command -v "$tool" >/dev/null || cannot_boot "$tool is missing; apt install $packages"
  done
  if ldd "$(command -v busybox)" >/dev/null 2>&1; then
    cannot_boot "busybox is not static; apt install busybox-static"
  fi
}

# download_kernel PACKAGE FOLDER: leaves vmlinuz and the modules, numbered in the order of loading.
download_kernel() (
  local version=${1#linux-image-} number=10 module
  cd "$2" && apt-get -qq -o Acquire::Retries=5 download "$1" && dpkg -x ./*.deb root || exit 1
  [[ -d root/lib ]] || ln -s usr/lib root/lib
  depmod -b root "$version" && mkdir -p kernel/modules || exit 1
  cp "root/boot/vmlinuz-$version" kernel/vmlinuz || exit 1
  modprobe -C /dev/null -d root -S "$version" -a --show-depends "${guest_modules[@]}" >list || exit 1
  while read -r module; do
    cp "$module" "kernel/modules/$((number++))-${module##*/}" || exit 1
  done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' list)
)

# Sets guest_kernel to Debian's current kernel, or to a cached one if that cannot be had.
find_kernel() {
  local download
  mkdir -p "$guest_cache"
  guest_kernel=$(LC_ALL=C apt-cache depends linux-image-amd64 2>/dev/null |
    awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2; exit }') || true
  if [[ -n $guest_kernel && ! -d $guest_cache/$guest_kernel ]]; then
    echo "${0##*/}: downloading $guest_kernel (once)" >&2
    download=$(mktemp -d "$guest_cache/download.XXXXXX")
    if download_kernel "$guest_kernel" "$download" >&2; then
      mv -T "$download/kernel" "$guest_cache/$guest_kernel" || true
    fi
    rm -rf "$download"
  fi
  if [[ -z $guest_kernel || ! -d $guest_cache/$guest_kernel ]]; then
    guest_kernel=$(find "$guest_cache" -maxdepth 1 -name 'linux-image-*' -printf '%f\n' |
      sort -V | tail -n 1)
    [[ -n $guest_kernel ]] ||
      cannot_boot "cannot download Debian's linux-image-amd64; run apt-get update, on Debian"
  fi
}

write_init() {
  cat <<'INIT'
#!/busybox sh
/busybox mkdir -p /bin /guest
/busybox --install -s /bin
export PATH=/bin
share() {
  mkdir -p "/guest/$1"
  mount -t 9p -o trans=virtio,version=9p2000.L,ro,msize=512000,cache=loose "$1" "/guest/$1"
}
(
  set -e
  for module in /modules/*; do
    # A module for a processor feature that is absent refuses to load, and is not needed.
    insmod "$module" 2>/dev/null || true
  done
  mount -t tmpfs root /guest
  cd /guest
  for folder in usr etc jdk work; do share "$folder"; done
  for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$folder"; done
  mkdir proc sys dev tmp
  mount -t proc proc proc
  mount -t sysfs sys sys
  mount -t devtmpfs dev dev
  chroot /guest /usr/bin/bash /work/guest.sh
)
# Setting the console waits until its output has left.
stty sane
poweroff -f
INIT
}

# prepare_guest WORK SCRIPT: sets guest_kernel and guest_command. The guest runs the script as root,
# sees the folder WORK as /work, and then powers off.
prepare_guest() {
  local share image=$1/initramfs
  find_kernel
  cp "$2" "$1/guest.sh"
  mkdir "$image"
  cp -r "$guest_cache/$guest_kernel/modules" "$image"
  cp "$(command -v busybox)" "$image/busybox"
  write_init >"$image/init"
  chmod +x "$image/init"
  (cd "$image" && find . | cpio --quiet -o -H newc) >"$1/initrd"
  # One processor: the JVM crashes on several emulated ones that run in parallel. Its clock counts
  # instructions, so a busy host changes no timeout or time slice. Without address randomisation the
  # JVMs share QEMU's translations.
  guest_command=(
    qemu-system-x86_64 -accel 'tcg,thread=single' -cpu Haswell-v4 -smp 1 -m 2048 -nic none
    -icount shift=0 -display none -monitor none -serial stdio -no-reboot
    -kernel "$guest_cache/$guest_kernel/vmlinuz" -initrd "$1/initrd"
    -append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off no_timer_check norandmaps'
  )
  for share in usr:/usr etc:/etc "jdk:$JAVA_HOME" "work:$1"; do
    guest_command+=(-virtfs
      "local,path=${share#*:},mount_tag=${share%%:*},security_model=none,readonly=on,multidevs=remap")
  done
}
