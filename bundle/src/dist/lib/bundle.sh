# shellcheck shell=bash
# Puts the bundle's Java on the PATH, and sets home, weft_class_path and scratch, an empty folder.

home=${BASH_SOURCE[0]%/lib/*}
# shellcheck source=scripts/lib/launch.sh
. "$home/lib/launch.sh"

if [[ $home == *:* ]]; then
  echo "weft: a class path cannot hold the colon in $home; move the bundle to another folder" >&2
  exit 2
fi
export JAVA_HOME=$home/runtime PATH=$home/runtime/bin:$PATH
scratch=$(mktemp -d)
scratch=$(readlink -f "$scratch")
trap 'rm -rf "$scratch"' EXIT
weft_locate "$home/lib" "$scratch"
weft_use_locale
