#!/bin/sh
# Installs the system packages of one set, or prints the command that does.
# Usage: system-packages.sh qt|runners|runner-test|installer|installer-test|wine
set -eu

qt="libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 libxkbcommon-x11-0 libxcb-cursor0
    libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxrender1 libxext6 libwayland-client0 libwayland-cursor0
    fonts-dejavu-core"
installer="$qt binutils dpkg-dev patchelf xvfb xauth xdotool weston"
case $(uname -m) in
    x86_64) compilers="g++ g++-aarch64-linux-gnu" ;;
    *) compilers="g++ g++-x86-64-linux-gnu" ;;
esac
case $1 in
    runners) wanted=$compilers ;;
    runner-test) wanted="$qt $compilers openssh-client openssh-server" ;;
    qt) wanted=$qt ;;
    installer) wanted=$installer ;;
    installer-test) wanted="$installer debootstrap lintian desktop-file-utils" ;;
    wine) wanted="$qt $compilers arch-test mmdebstrap nsis xvfb xauth xdotool" ;;
esac

[ "$(uname)" = Linux ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "If Qt fails to start, install your distribution's equivalents of:" $wanted >&2
    echo "On Fedora: sudo dnf install mesa-libEGL mesa-libGL fontconfig dbus-libs libxkbcommon-x11" \
        "xcb-util-cursor xcb-util-wm xcb-util-keysyms libXrender libXext dejavu-sans-fonts" >&2
    exit 0
fi

missing=
for package in $wanted; do
    # Newer releases add t64 to some names.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! sudo -n true 2>/dev/null; then
        printf 'System packages are missing. Install them, then run make again:\n\n' >&2
        printf '    sudo apt-get update && sudo apt-get install -y%s\n\n' "$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
