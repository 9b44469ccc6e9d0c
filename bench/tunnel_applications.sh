# curl, iperf3 and ssh through the tunnel, over two paths of 20 Mbit/s with round trips of 20 and 40 ms. Run it as
#     neatmp kernel run -- sh bench/tunnel_applications.sh [SCHEDULER [MEGABYTES]]
# Only the network is set up by the guest's root. Both ends of the tunnel and all applications are an ordinary user's.
set -eu
scheduler=${1:-min_rtt} megabytes=${2:-100}

# The guest is the client. One namespace is both gateways and the server.
ip netns add server
ip link add name first type veth peer name first netns server
ip link add name second type veth peer name second netns server
ip -netns server link set lo up
ip -netns server address add 203.0.113.1/32 dev lo
for path in "first 192.0.2 10" "second 198.51.100 20"; do
	set -- $path
	ip address add "$2.10/24" dev "$1"
	ip -netns server address add "$2.1/24" dev "$1"
	for place in "" "-netns server"; do
		ip $place link set "$1" gso_max_segs 1 up
		tc $place qdisc add dev "$1" root netem rate 20mbit delay "$3ms" limit 150
	done
	ip route add default via "$2.1" dev "$1" metric "$3"
done
sysctl -qw net.mptcp.enabled=0

# The user gets the tunnel's program alone, as a router would.
id=1000
echo "user:x:$id:$id::/run/user:/bin/sh" >/run/passwd
mount --bind /run/passwd /etc/passwd
install -d -o "$id" /run/user
cd /run/user
install "$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/neatmp/neatmp-tunnel" .
client="setpriv --reuid=$id --regid=$id --clear-groups env HOME=/run/user PATH=/usr/bin"
server="ip netns exec server $client"

$client sh -ec "
	head -c ${megabytes}MB /dev/urandom >file
	./neatmp-tunnel key key
	ssh-keygen -q -t ed25519 -N '' -f host_key
	ssh-keygen -q -t ed25519 -N '' -f user_key
	echo \"[127.0.0.1]:2222 \$(cat host_key.pub)\" >known_hosts"
$server /usr/sbin/sshd -f /dev/null -h "$PWD/host_key" -o ListenAddress=127.0.0.1:2222 -o PidFile=none \
	-o "AuthorizedKeysFile=$PWD/user_key.pub" -o PasswordAuthentication=no
$server python3 -m http.server --bind 127.0.0.1 8080 >/dev/null 2>&1 &
$server iperf3 --server --bind 127.0.0.1 >/dev/null &
$server ./neatmp-tunnel serve --listen 203.0.113.1:4433 --key key --scheduler "$scheduler" --control server \
	--allow 127.0.0.1:2222 --allow 127.0.0.1:5201 --allow 127.0.0.1:8080 &
sleep 2
$client ./neatmp-tunnel connect 203.0.113.1:4433 --key key --scheduler "$scheduler" --control client \
	--path first --path second --socks 1080 --forward 2222:127.0.0.1:2222 --forward 5201:127.0.0.1:5201 &
sleep 3

# The time includes the application's own handshakes, and TCP's slow start.
timed() {
	start_ns=$(date +%s%N)
	sum=$($client sh -ec "$2")
	kbit=$((megabytes * 8000000000000 / ($(date +%s%N) - start_ns)))
	[ "$sum" = "$(sha256sum <file)" ] || { echo "$1: the checksums differ" && exit 1; }
	report "$1" "$kbit" "checksums equal"
	sleep 2
}
report() { printf '%-16s %5d kbit/s, %d.%d%% of 40 Mbit/s; %s\n' "$1" "$2" $(($2 / 400)) $(($2 / 40 % 10)) "$3"; }

ssh="ssh -F none -i user_key -o UserKnownHostsFile=known_hosts -p 2222 user@127.0.0.1"
timed "curl, down" "curl -sS --noproxy '' --socks5-hostname 127.0.0.1:1080 http://127.0.0.1:8080/file | sha256sum"
timed "ssh, up" "$ssh sha256sum <file"
timed "ssh, down" "$ssh cat file | sha256sum"
for direction in up "down --reverse"; do
	set -- $direction
	kbit=$($client iperf3 --client 127.0.0.1 --time $((megabytes / 5)) --format k ${2:-} | awk '/receiver/ { print $7 }')
	report "iperf3, $1" "$kbit" "at the receiver"
	sleep 2
done
