# Runs a guest, given as the arguments, in its control folder, and ends all of the guest's processes with it.
# A line on standard input stops the guest. So does the end of input, which means that the caller has died: then
# nobody else is left to remove the folder.
exec 3<&0 </dev/null
setsid "$@" 3<&- 2>&1 &
guest=$!
{
	read -r _ <&3 || : >abandoned
	kill -KILL "$guest" "-$guest"
} 2>/dev/null &
watcher=$!
wait "$guest" 2>/dev/null # a report of the kill would meet a closed pipe
kill -KILL "-$guest" "$watcher" 2>/dev/null
wait
[ ! -e abandoned ] || rm -rf "$PWD"
