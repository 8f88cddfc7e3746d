# shellcheck shell=bash
# Builds the weft command of a checkout when it is missing or older than its sources.

weft_root=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd -P)
# shellcheck source=scripts/lib/jdk.sh
. "$weft_root/scripts/lib/jdk.sh"
# shellcheck source=scripts/lib/launch.sh
. "$weft_root/scripts/lib/launch.sh"

# Each build gets a folder of its own here, so that running jobs keep their jars.
weft_builds=$weft_root/target/command

# Sets weft_build, and succeeds if it is up to date. A deleted file shows in its folder's time.
weft_is_built() {
  weft_build=$weft_builds/none
  [[ -r $weft_builds/current ]] || return 1
  weft_build=$weft_builds/$(<"$weft_builds/current")
  [[ -e $weft_build/started && -z $(find "$weft_root"/{,bindings/,engine/,train/,cli/}pom.xml \
    "$weft_root"/{bindings,engine,train,cli}/src/main -newer "$weft_build/started" -print -quit) ]]
}

weft_run_maven() {
  local build old
  if ! command -v mvn >/dev/null; then
    echo "weft: building needs Apache Maven 3.6.3 or newer; install the package maven" >&2
    exit 2
  fi
  echo "weft: building (log: $weft_builds/build.log)" >&2
  build=$(mktemp -d "$weft_builds/build.XXXXXX")
  chmod a+rx "$build"
  touch "$build/started"
  rm -rf "$weft_root/cli/target/dist"
  if ! (weft_use_locale && MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" mvn -B -f "$weft_root/pom.xml" \
    -pl cli -am -Dweft.quick -Dmaven.test.skip package) </dev/null >"$weft_builds/build.log" 2>&1 9>&-; then
    rm -rf "$build"
    grep -m 20 ERROR "$weft_builds/build.log" >&2 || tail -n 20 "$weft_builds/build.log" >&2
    echo "weft: the build failed; see $weft_builds/build.log" >&2
    exit 2
  fi
  cp "$weft_root"/cli/target/dist/lib/*.jar "$build"
  for old in "$weft_builds"/build.*/; do
    [[ $old -ef $build || $old -ef $weft_build ]] || rm -rf "$old"
  done
  echo "${build##*/}" >"$weft_builds/next"
  mv -f "$weft_builds/next" "$weft_builds/current"
}

# Leaves JAVA_HOME, weft_class_path and weft_cache ready. Many ranks may call it at once.
weft_ensure_built() {
  weft_use_jdk javac
  weft_require_text "$weft_root"
  if ! weft_is_built; then
    if ! mkdir -p "$weft_builds" || [[ ! -w $weft_builds ]]; then
      echo "weft: cannot build in $weft_builds; use a checkout that you can write to" >&2
      exit 2
    fi
    {
      weft_lock
      weft_is_built || weft_run_maven
    } 9>"$weft_builds/lock"
    weft_build=$weft_builds/$(<"$weft_builds/current")
  fi
  weft_locate "$weft_build" "$weft_build"
  weft_prepare
}
