# Applies `neatmp kernel patch` to a fresh tree, and compiles net/mptcp for each architecture, with warnings as errors.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$work" --strip-components=1 -xf /usr/src/linux-source-6.12.tar.xz
cd "$work"
neatmp kernel patch | patch -p1 --fuzz=0 --silent

compile() { # ARCH, tool prefix, then options
	make="make -s --no-print-directory -j$(nproc) ARCH=$1 CROSS_COMPILE=$2 O=$work/build-$1"
	label=$1
	shift 2
	printf 'CONFIG_%s=y\n' 64BIT SMP NET INET IPV6 MPTCP MPTCP_IPV6 PROC_FS PROC_SYSCTL WERROR "$@" >wanted.config
	$make KCONFIG_ALLCONFIG="$work/wanted.config" allnoconfig
	$make net/mptcp/
	echo "$label${*:+ $*}: net/mptcp compiles ($(find "build-$label/net/mptcp" -name '*.o' | wc -l) objects)"
}
compile x86_64 ''
compile x86_64 '' MPTCP_COUPLED
compile x86_64 '' MPTCP_RBS
compile arm64 aarch64-linux-gnu- MPTCP_RBS MPTCP_COUPLED
