# shellcheck shell=bash
# Starts the weft command from a folder of jars. A checkout and a release share this file.

weft_lib=${BASH_SOURCE[0]%/*}

# The JVM logs to stdout unless told otherwise.
weft_flags=(
  --enable-native-access=ALL-UNNAMED -XX:+DisplayVMOutputToStderr
  -Xlog:disable -Xlog:all=warning:stderr '-Xlog:cds*=off:stderr'
)
weft_vector=--add-modules=jdk.incubator.vector

# A JVM garbles all other characters in an ASCII locale, which is also what it gets when any part of
# the user's locale is not installed. It is then started in UTF-8; see UserLocale.java.
weft_locale=
case $(locale charmap 2>&1) in
  '' | *' '* | ANSI_X3.4-1968 | *ASCII) weft_locale=C.UTF-8 ;;
esac

# Exports the locale that a JVM needs. Call it in a subshell, or just before exec.
weft_use_locale() {
  [[ -z $weft_locale ]] || export LC_ALL=$weft_locale
} 2>/dev/null

# Exits unless a JVM can decode the name of this folder, which holds Weft.
weft_require_text() {
  if [[ $1 == *[^[:ascii:]]* ]] && ! (weft_use_locale && [[ $1 =~ ^.*$ ]]); then
    printf "weft: the name %q is not text in the locale's encoding; move Weft to another folder\n" "$1" >&2
    exit 2
  fi
}

# Waits for the lock on descriptor 9, which the kernel frees however its holder ends.
weft_lock() {
  if command -v flock >/dev/null; then
    flock 9
  else
    perl -e 'open(my $lock, ">&=", 9) or die $!; flock($lock, 2) or die $!'
  fi
}

# weft_locate JARS CACHES: sets weft_class_path, and weft_cache to the folder under CACHES that
# belongs to these jars on this JDK.
weft_locate() {
  local jars=("$1"/*.jar) sum
  weft_require_text "$1"
  printf -v weft_class_path '%s:' "${jars[@]}"
  weft_class_path=${weft_class_path%:}
  # The JVM refuses an archive once a file's path, size or time differs.
  sum=$({ date -r "${jars[0]}" +%s; cksum "$JAVA_HOME/release" "${jars[@]}"; } | cksum)
  weft_cache=$2/${sum%% *}
}

# Runs java without the variables of a job that this process may be a rank of.
weft_plain_java() {
  env -i PATH="$PATH" LC_ALL="${weft_locale:-${LC_ALL:-${LC_CTYPE:-${LANG:-}}}}" TMPDIR="${TMPDIR:-/tmp}" \
    "$JAVA_HOME/bin/java" "${weft_flags[@]}" -cp "$weft_class_path" "$@"
}

# weft_rehearse NAME COMMAND ARGS...: lists the classes that a launcher and its ranks load.
weft_rehearse() {
  weft_plain_java -XX:TieredStopAtLevel=1 -XX:DumpLoadedClassList="$weft_cache/$1.list" \
    dev.weft.cli.Main "$2" -np 2 --jvm=-XX:DumpLoadedClassList="$weft_cache/rank-%p.list" "${@:3}"
}

# weft_rehearse_trace COMMAND ARGS...: lists the classes that reading dumps loads.
weft_rehearse_trace() {
  weft_plain_java -XX:TieredStopAtLevel=1 -XX:DumpLoadedClassList="$weft_cache/trace-$1.list" \
    dev.weft.cli.Main trace "$@"
}

# weft_archive NAME FLAG LISTS...
weft_archive() {
  # Resolving constants (@cp) would link picocli's old class files, which keeps them out.
  # A class's lambdas can have equal lines, and each needs its own.
  awk '{ sub(/ id: [0-9]+$/, "") } /^@cp (picocli|dev.weft.cli)/ { next }
    !seen[$0, /^@lambda-proxy/ ? nth[FILENAME, $0]++ : 0]++' "${@:3}" \
    >"$weft_cache/$1.classes" &&
    weft_plain_java "$2" -XX:+UseG1GC -Xshare:dump -XX:SharedArchiveFile="$weft_cache/$1.new" \
      -XX:SharedClassListFile="$weft_cache/$1.classes" &&
    mv -f "$weft_cache/$1.new" "$weft_cache/$1.jsa"
}

# Makes the class archives (CDS) that shorten start-up, once. Weft works without them.
weft_prepare() {
  [[ ! -e $weft_cache/prepared ]] || return 0
  mkdir -p "$weft_cache" 2>/dev/null && [[ -w $weft_cache ]] || return 0
  (
    weft_lock || exit 0
    [[ ! -e $weft_cache/prepared ]] || exit 0
    echo "weft: preparing for fast starts (once)" >&2
    {
      weft_rehearse perf perf all-reduce -b 8 -e 2M -f 8 -n 2 -w 2 -T 60
      weft_rehearse run run "$weft_lib/Rehearsal.java" "$weft_cache/dumps"
      {
        weft_rehearse_trace export "$weft_cache/dumps" -o "$weft_cache/dumps/torch"
        weft_rehearse_trace analyze "$weft_cache/dumps/torch" --json
        weft_archive launcher -Xshare:auto "$weft_cache"/{perf,run,trace-*}.list
      } &
      weft_archive rank "$weft_vector" "$weft_cache"/{perf,rank-*}.list
      wait
    } </dev/null >"$weft_cache/prepare.log" 2>&1 || true
    rm -rf "$weft_cache"/*.{list,classes,new} "$weft_cache/dumps"
    touch "$weft_cache/prepared"
  ) 9>"$weft_cache/lock"
}

# Succeeds if the command does a rank's work in its own JVM. The rest get a lighter one.
weft_needs_engine() {
  local argument
  [[ ${1:-} == perf || ${1:-} == doctor ]] || return 1
  for argument in "$@"; do
    case $argument in
      -np | -np=* | --np | --np=* | -h | --help) return 1 ;;
      --hosts | --hosts=* | --hostfile | --hostfile=*) return 1 ;;
    esac
  done
}

# weft_exec ARGS...: replaces the shell with the command.
weft_exec() {
  local archive=launcher flags=("${weft_flags[@]}")
  if weft_needs_engine "$@"; then
    archive=rank
    flags+=("$weft_vector" -XX:MaxRAMPercentage=75 -XX:CompileCommandFile="$weft_lib/compile-commands.txt")
  elif [[ ${1:-} == run || ${1:-} == perf ]]; then
    # No option has one of these types, and picocli would load them all.
    flags+=(-XX:TieredStopAtLevel=1 -XX:-UsePerfData '-Dpicocli.converters.excludes=java.(sql|time).*')
  elif [[ ${1:-} == trace ]]; then
    # Reading dumps makes short-lived garbage, for which the heap would grow without need.
    # It is over before the optimizing compiler would pay for itself.
    flags+=(-XX:TieredStopAtLevel=1 -XX:C1MaxInlineSize=80 -XX:C1InlineStackLimit=20 -XX:-UsePerfData)
    flags+=(-Xmn48m -Xlog:gc+ergo=off:stderr)
    [[ "${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-}" == *Use*GC* ]] || flags+=(-XX:+UseSerialGC)
  fi
  [[ ! -r $weft_cache/$archive.jsa ]] || flags+=(-XX:SharedArchiveFile="$weft_cache/$archive.jsa")
  [[ ! -r $weft_cache/rank.jsa ]] || flags+=(-Dweft.rank.archive="$weft_cache/rank.jsa")
  flags+=(-Dweft.rank.compileCommands="$weft_lib/compile-commands.txt")
  [[ ! -d $weft_cache ]] || flags+=(-Dweft.cache="$weft_cache")
  [[ ! -t 2 || ${TERM:-dumb} == dumb ]] || flags+=(-Dweft.terminal=true)
  [[ ! -t 0 ]] || flags+=(-Dweft.terminalInput=true)
  # Other hosts are asked for the start script at the path that it has here.
  [[ -z ${self:-} ]] || flags+=(-Dweft.command="$self")
  [[ -z $weft_locale ]] || flags+=(-Dweft.userLocale="${LC_ALL+LC_ALL=$LC_ALL}")
  weft_use_locale
  # See SoleRank.java.
  if [[ ! (-t 1 || -p /dev/fd/1 || -S /dev/fd/1 || /dev/fd/1 -ef /dev/null) ]]; then
    [[ /dev/fd/1 -ef /dev/fd/2 ]] && flags+=(-Dweft.inFile=both) || flags+=(-Dweft.inFile=stdout)
  fi
  # The JVM's own files would take the place of a closed stream. Writing to these stand-ins fails.
  [[ -e /dev/fd/0 || ! -d /dev/fd ]] || exec 0</dev/null
  [[ -e /dev/fd/1 || ! -d /dev/fd ]] || exec 1</dev/null
  [[ -e /dev/fd/2 || ! -d /dev/fd ]] || exec 2</dev/null
  exec "$JAVA_HOME/bin/java" "${flags[@]}" -cp "$weft_class_path" dev.weft.cli.Main "$@"
}
