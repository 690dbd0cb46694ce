#!/bin/bash
# Windows on x86-64 Linux: Wine 10 in a Debian 13 root, since older Wines cannot show Qt 6's windows. It needs root.
#   wine.sh make-system          makes the root
#   wine.sh make-python          adds a Windows Python, with what etstudio and its tests need
#   wine.sh python ARGUMENT…     runs that Python
#   wine.sh PROGRAM ARGUMENT…    runs wine, wineboot or wineserver. They see the project and /tmp
set -euo pipefail

project=$(cd "$(dirname "$0")/../.." && pwd)
home=$project/.venv-wine
root=$home/debian
# Later Qts need Windows' own ICU, which Wine lacks.
qt=PySide6-Essentials==6.8.3

[ "$(id -u)" = 0 ] || { echo "Wine runs in a chroot, which needs root." >&2; exit 1; }

case $1 in
    make-system)
        rm -rf "$home"
        mkdir "$home"
        # The setup program is 32-bit.
        mmdebstrap --quiet --variant=apt --architectures=amd64,i386 --include=wine,wine64,wine32:i386 \
            --include=fonts-wine,fonts-liberation,fonts-dejavu-core,libxcursor1,libxi6,libxrandr2,libxrender1 \
            trixie "$root" "deb ${DEBIAN_MIRROR:-http://deb.debian.org/debian} trixie main"
        mkdir -p "$root$project"
        DISPLAY='' "$0" wineboot --init
        cp "$root"/usr/share/fonts/truetype/dejavu/* "$home/prefix/drive_c/windows/Fonts" ;;
    make-python)
        packages=$home/python/Lib/site-packages
        rm -rf "$home/python"
        micromamba create --quiet --yes --prefix "$home/python" --platform win-64 --channel conda-forge python=3.11
        rm -rf "$home/python/lib" # pip, laid out for Linux. To Wine it would be Lib.
        # Linux's pip reads Linux's markers, so what only Windows needs is named.
        "$project/.venv/bin/python" -m pip install --quiet --upgrade --target "$packages" --only-binary=:all: \
            --platform win_amd64 --python-version 3.11 "${project}[dev,installer]" "$qt" colorama pefile pywin32-ctypes
        rm -r "$packages/etstudio"
        echo ../../../.. > "$packages/etstudio.pth" ;;
    python)
        shift
        # Under Wine, Python's standard streams must be pipes.
        : | WINEPATH=Z:$home/python/Library/bin "$0" wine "$home/python/python.exe" "$@" 2>&1 | cat ;;
    *)
        export LANG=C.UTF-8 XDG_RUNTIME_DIR=/tmp WINEDEBUG=${WINEDEBUG:--all} WINEPREFIX=${WINEPREFIX:-$home/prefix}
        export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b'
        # The mounts are private to the command, so none outlives it.
        exec unshare --mount sh -ec '
            root=$1 project=$2; shift 2
            for shared in /dev /proc /tmp "$project"; do mount --rbind "$shared" "$root$shared"; done
            exec chroot "$root" env --chdir="$PWD" PATH=/usr/bin "$@"' sh "$root" "$project" "$@" ;;
esac
