rbs=/proc/net/mptcp_net/rbs
sysctl=/proc/sys/net/mptcp/scheduler
[ -e "$sysctl" ] || sysctl=/proc/sys/net/mptcp/mptcp_scheduler

fail() { echo "error: $1" >&2; exit 1; }
loaded() { grep -q ": $1\$" "$rbs/schedulers"; }
text_named() { printf '%s%s%s' "$before_name" "$1" "$after_name"; }
# The kernel takes one write as one program, and dd makes exactly one.
load() { dd if="$work/$1" of="$rbs/schedulers" bs=1048576 2>/dev/null && loaded "$2"; }
unload() { { echo 1 >"$rbs/$1/delete"; } 2>/dev/null && ! loaded "$1"; }
put() { echo "$2" >"$1" && [ "$(cat "$1")" = "$2" ]; }

# The old program goes only after a copy of the new one has loaded. The copy serves as the default meanwhile.
replace() {
    old_default=$(cat "$rbs/default")
    cat "$rbs/$name/source" >"$work/old" 2>/dev/null
    text_named "$copy" >"$work/copy"
    loaded "$copy" || load copy "$copy" || fail "the kernel refused $name, so nothing was changed: see dmesg"
    [ "$old_default" != "$name" ] || put "$rbs/default" "$copy"
    problem=
    if ! unload "$name"; then
        problem="$name is in use, so nothing was changed: close its connections, or rename the new program"
    elif ! load new "$name"; then
        load old "$name"
        problem="the kernel refused $name: see dmesg"
    fi
    put "$rbs/default" "$old_default"
    unload "$copy" || echo "A connection that opened meanwhile uses its copy $copy: remove that later."
    [ -z "$problem" ] || fail "$problem"
}

among() { case " $2 " in *" $1 "*) ;; *) return 1 ;; esac; }
warn() { echo "warning: $name was trained with $1" >&2; }

compare_with_training() {
    control=$(cat /proc/sys/net/ipv4/tcp_congestion_control)
    among "$control" "$trained_controls" ||
        warn "the congestion control $trained_controls, but this machine uses $control"
    ip mptcp endpoint show >"$work/endpoints" 2>/dev/null || return 0
    endpoints=$(grep -cv implicit "$work/endpoints")
    backups=$(grep -c ' backup' "$work/endpoints")
    allowed=$(($(ip mptcp limits show | sed 's/.*subflows \([0-9]*\).*/\1/') + 1))
    among "$endpoints" "$trained_paths" || among $((endpoints + 1)) "$trained_paths" ||
        warn "$trained_paths paths, but this machine has $endpoints endpoints"
    [ "$allowed" -ge "${trained_paths%% *}" ] || warn "$trained_paths paths, but this machine allows $allowed"
    among "$backups" "$trained_backups" || warn "$trained_backups backup paths, but this machine has $backups"
    [ "$backups" = 0 ] || [ "$ignores_backup" = no ] ||
        echo "warning: $name ignores the backup flag, and will use this machine's backup paths like any other" >&2
}

[ -d "$rbs" ] || fail "this kernel has no ProgMP, so nothing was changed: see 'neatmp kernel patch'"
[ "$(id -u)" = 0 ] || fail "only root may change the kernel's schedulers, so nothing was changed"
work=${TMPDIR:-/tmp}/neatmp-deploy.$$
mkdir -m 700 "$work" || exit 1
trap 'rm -rf "$work"' EXIT
text_named "$name" >"$work/new" || exit 1

if ! loaded "$name"; then
    load new "$name" || fail "the kernel refused $name: see dmesg"
    echo "Loaded $name."
elif [ "$(cat "$work/new")" = "$(cat "$rbs/$name/source" 2>/dev/null)" ]; then
    echo "$name is already loaded."
else
    replace
    echo "Replaced $name."
fi
if [ "$make_default" = yes ]; then
    put "$rbs/default" "$name" && put "$sysctl" rbs || fail "the kernel refused to make $name the default"
    echo "New Multipath TCP connections use $name, until the next reboot."
fi
[ -z "$trained_paths" ] || compare_with_training
