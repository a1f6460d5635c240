# shellcheck shell=bash
# Encrypted folders and images. Needs keys.sh.

declare -ga gocryptfs_under

why_no_fuse() {
  [[ -r /dev/fuse && -w /dev/fuse ]] || echo "it needs FUSE, and you may not open /dev/fuse on $(uname -n)"
}

# make_volume FOLDER KEY. The key is random, so it needs the least stretching that gocryptfs allows.
make_volume() {
  mkdir -p "$1" && echo "$2" | gocryptfs -quiet -init -scryptn 10 "$1" >/dev/null && return
  refuse "gocryptfs could not make $1"
}

# mount_volume FOLDER PLACE KEY [OPTION...]. The daemon dies with this process, so no key outlasts it.
# It runs under the command in the array $gocryptfs_under, if there is one.
mount_volume() {
  local daemon problem setpriv
  problem=$(why_no_fuse) setpriv=$(util_linux setpriv)
  if [[ $problem ]]; then refuse "$problem"; fi
  mkdir -p "$2" || exit
  "$setpriv" --pdeathsig KILL "${gocryptfs_under[@]}" gocryptfs -quiet -fg -nosyslog "${@:4}" \
    "$1" "$2" < <(echo "$3") >/dev/null &
  daemon=$!
  until mountpoint --quiet "$2"; do
    kill -0 "$daemon" 2>/dev/null || refuse "gocryptfs could not mount $1: it is damaged, or the key is another's"
    sleep 0.005
  done
}

# prove_volume CIPHERTEXT PLACE: what is written at the place reaches that folder, and is not readable there.
prove_volume() {
  local marker=$RANDOM$RANDOM$RANDOM-proof-${HPCC_STUDY_NODE_INDEX:-0} before
  before=$(find "$1" -type f)
  echo "$marker" >"$2/$marker" || refuse "$2 cannot be written"
  sync "$2/$marker"
  [[ $(find "$1" -type f) != "$before" ]] || refuse "what is written in $2 does not reach $1"
  if grep -rqsF "$marker" "$1"; then refuse "$1 holds plain text"; fi
  rm "$2/$marker"
}

# encrypt_image PLAIN ENCRYPTED: prints the key. Only the public half of it is ever in a file.
encrypt_image() {
  local pem work as=() flags=() tool=${tool:-apptainer}
  # Root's Apptainer would choose LUKS, which only root can mount. Any other user's chooses gocryptfs.
  if ((EUID == 0)); then as=("$(util_linux unshare)" --map-user=65534 --map-group=65534); fi
  pem=$(openssl genrsa -traditional 3072 2>/dev/null || openssl genrsa 3072 2>/dev/null) && work=$(mktemp -d) || exit
  echo "$pem" | openssl rsa -RSAPublicKey_out -out "$work/public.pem" 2>/dev/null
  if [[ $("$tool" build --help) == *--mksquashfs-args* ]]; then
    flags=('--mksquashfs-args=-comp gzip -Xcompression-level 1')
  fi
  APPTAINER_TMPDIR=$work APPTAINER_CACHEDIR=$work APPTAINER_CONFIGDIR=$work \
    "${as[@]}" "$tool" --quiet build "${flags[@]}" --pem-path "$work/public.pem" "$2" "$1" >&2
  chmod -R u+w "$work" && rm -rf "$work"
  [[ $("$tool" sif list "$2" 2>/dev/null) == *Gocryptfs* ]] ||
    refuse "$1 could not be encrypted. That takes an image of Apptainer, and Apptainer 1.2 or later"
  echo "$pem" | base64 --wrap=0
}

# checksum PATH...: one hash of all names and contents. gocryptfs notices damage only when the program reads it,
# and never notices a file that was removed.
checksum() {
  {
    find "$@" -printf '%y %p %l\0' | LC_ALL=C sort -z
    find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0r openssl dgst -sha256 -binary
  } 2>/dev/null | sha256sum | cut -d ' ' -f 1
}
