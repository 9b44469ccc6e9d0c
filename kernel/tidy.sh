#!/bin/sh
# clang-tidy on the kernel's code, with the headers and definitions of the guest's build. Run `make kernel` first.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "${XDG_CACHE_HOME:-$HOME/.cache}/neatmp/kernel/uml"

flags=$(head -n 1 net/mptcp/rbs/.queues.o.cmd | tr -d "'" | grep -oE ' (-I|-D|-include )[^ ]+' | tr -d '\n')
# Linux's own macros and habits trip the checks that are left out here.
checks=$(printf -- '-bugprone-%s,' sizeof-expression assignment-in-if-condition narrowing-conversions \
    implicit-widening-of-multiplication-result casting-through-void multi-level-implicit-pointer-conversion \
    reserved-identifier branch-clone inc-dec-in-conditions assignment-in-selection-statement \
    unchecked-string-to-number-conversion)-performance-no-int-to-ptr

clang-tidy --quiet --checks="$checks" "$here/guest/init.c" --
printf '%s\n' "$here"/rbs/*.c "$here"/coupled/*.c "$here"/testbed/*.c | xargs -P "$(getconf _NPROCESSORS_ONLN)" -I FILE \
    clang-tidy --quiet --checks="$checks" --header-filter="^$here/" FILE -- \
    -w -std=gnu11 -nostdinc -O2 -funsigned-char -fshort-wchar '-DPROGMP_INTERFACE=""' $flags
