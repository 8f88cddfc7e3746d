# shellcheck shell=bash
# Source this file and call weft_use_jdk.

weft_least_jdk=22

# Where to look when neither JAVA_HOME nor the PATH has a JDK that is new enough.
weft_jdk_folders=(
  /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk*
  ~/.sdkman/candidates/java/* ~/.jdks/* ~/.asdf/installs/java/* ~/.local/share/mise/installs/java/*
  /Library/Java/JavaVirtualMachines/*/Contents/Home
)

# weft_inspect_jdk JAVA TOOL: sets weft_jdk_home and weft_jdk_version for a java executable, and
# succeeds if that JDK is new enough and has TOOL. It reads files, since starting a JVM is slow.
weft_inspect_jdk() {
  local line pattern='^JAVA_VERSION="([0-9]+)'
  weft_jdk_version=0
  [[ -x $1 ]] || return 1
  weft_jdk_home=$(readlink -f "$1")
  weft_jdk_home=${weft_jdk_home%/bin/java}
  [[ -r $weft_jdk_home/release && -x $weft_jdk_home/bin/$2 ]] || return 1
  while IFS= read -r line; do
    if [[ $line =~ $pattern ]]; then
      weft_jdk_version=${BASH_REMATCH[1]}
    fi
  done <"$weft_jdk_home/release"
  ((weft_jdk_version >= weft_least_jdk))
}

weft_find_jdk() {
  local folder newest='' newest_version=0
  if [[ -n ${JAVA_HOME:-} ]] && weft_inspect_jdk "$JAVA_HOME/bin/java" "$1"; then
    return 0
  fi
  weft_inspect_jdk "$(command -v java)" "$1" && return 0
  for folder in "${weft_jdk_folders[@]}"; do
    if weft_inspect_jdk "$folder/bin/java" "$1" && ((weft_jdk_version > newest_version)); then
      newest=$folder
      newest_version=$weft_jdk_version
    fi
  done
  [[ -n $newest ]] && weft_inspect_jdk "$newest/bin/java" "$1" && return 0
  # The java on the PATH may be a version manager's shim, which only it can see through.
  folder=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p') || true
  [[ -n $folder ]] && weft_inspect_jdk "$folder/bin/java" "$1"
}

# weft_use_jdk [TOOL]: exports JAVA_HOME for a JDK of 22 or newer that has TOOL (default: javac),
# and puts it first on the PATH. If there is none, it says what to install and exits with 2.
weft_use_jdk() {
  if ! weft_find_jdk "${1:-javac}"; then
    echo "weft: no JDK $weft_least_jdk or newer was found in JAVA_HOME, on the PATH or in the" \
      "usual folders. Install one, such as Temurin 25 (https://adoptium.net) or the package" \
      "openjdk-25-jdk, or set JAVA_HOME to it." >&2
    exit 2
  fi
  export JAVA_HOME=$weft_jdk_home
  export PATH=$JAVA_HOME/bin:$PATH
}
