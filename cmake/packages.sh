# shellcheck shell=bash disable=SC2034
# What ./run and .ci/run need from the system, and how they get it.
# A need is KIND:NAME:DEBIAN_PACKAGE, where KIND says how to look for NAME.

build_needs=(
    program:cc:gcc header:stdio.h:libc6-dev program:cmake:cmake program:ninja:ninja-build program:pkg-config:pkg-config
    library:libpcre2-8:libpcre2-dev library:libutf8proc:libutf8proc-dev library:zlib:zlib1g-dev
    library:jansson:libjansson-dev
    library:libcurl:libcurl4-openssl-dev library:libcrypto:libssl-dev library:libedit:libedit-dev
    library:libmicrohttpd:libmicrohttpd-dev optional:numa:libnuma-dev optional:certificates:ca-certificates
)
test_needs=(library:cmocka:libcmocka-dev library:zlib:zlib1g-dev library:libpng:libpng-dev
    library:libturbojpeg:libturbojpeg0-dev library:sndfile:libsndfile1-dev library:samplerate:libsamplerate0-dev program:c++:g++)
test_needs+=(program:mpirun:openmpi-bin library:ompi-c:libopenmpi-dev)
vulkan_needs=(library:vulkan:libvulkan-dev program:glslc:glslc)
vulkan_test_needs=(program:spirv-val:spirv-tools optional:lavapipe:mesa-vulkan-drivers
    optional:validation-layers:vulkan-validationlayers)
package_needs=(program:c++:g++ program:dpkg-shlibdeps:dpkg-dev program:file:file)
cross_needs=(
    program:qemu-aarch64:qemu-user program:aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu
    program:riscv64-linux-gnu-gcc:gcc-riscv64-linux-gnu
    optional:arm64-libc:libc6-dev-arm64-cross optional:riscv64-libc:libc6-dev-riscv64-cross
)
python_needs=(program:python3:python3 module:ensurepip:python3-venv)
bench_needs=("${python_needs[@]}" program:c++:g++)

is_debian() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

is_present() {
    local kind=$1 name=$2 package=$3
    case $kind in
    program) command -v "$name" ;;
    header) echo "#include <$name>" | cc -E - ;;
    library) pkg-config --exists "$name" ;;
    module) python3 -c "import $name" ;;
    optional) ! is_debian || [[ $(dpkg-query -W -f '${Status}' "$package") == *" ok installed" ]] ;;
    esac >/dev/null 2>&1
}

# Installs the needs that are missing, or names them and fails where it cannot.
need() {
    local entry kind name package names=() packages=() as_root=()
    for entry in "$@"; do
        IFS=: read -r kind name package <<<"$entry"
        is_present "$kind" "$name" "$package" && continue
        names+=("$name")
        packages+=("$package")
    done
    ((${#packages[@]})) || return 0

    if ! is_debian; then
        echo "error: install these, with their development files, and run this again: ${names[*]}" >&2
        echo "(Debian calls them ${packages[*]})" >&2
        return 1
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "error: run this as root, then try again: apt-get install ${packages[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${packages[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, but rarely the installation.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >&2 </dev/null
}
