# The Debian packages that tapegrad needs, and how ./run and CI install them.
build_packages=(g++ cmake ninja-build pkgconf catch2 libcli11-dev libcurl4-openssl-dev libeigen3-dev
  libexif-dev libfmt-dev libhwy-dev libspdlog-dev libssl-dev libstb-dev libtbb-dev
  nlohmann-json3-dev zlib1g-dev)
test_packages=(libicu-dev libopenmpi-dev python3)

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. The build needs your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    # Any flavour of libcurl will do, and installing one removes the others.
    [[ $package == libcurl* ]] && command -v curl-config >/dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  echo "Installing ${missing[*]}" >&2
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >/dev/null; then
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
}
