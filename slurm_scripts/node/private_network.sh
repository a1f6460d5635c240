# shellcheck shell=bash disable=SC2034
# For a network that is the site's per-user one. Slurm has put each step in its pod, so this only checks that.

is_in_pod() { [[ ${HPCC_NETWORK_NAMESPACE:-} && $(stat -L -c %i /proc/self/ns/net) == "$HPCC_NETWORK_NAMESPACE" ]]; }

network_up() {
  is_in_pod || refuse "the job is in no pod: the site has no per-user network (see docs/reference/private-network.md)"
  site_setup_s=${HPCC_NETWORK_SETUP_S:?}
  description="the user's own VXLAN"
}

network_connect() { :; }

become_rank() {
  if ! is_in_pod; then
    echo "hpcc-study: this rank is not in its job's pod" >&2
    exit 1
  fi
  exec "$@"
}

network_counters() {
  local counters
  read -ra counters < <(sed -n 's/^ *eth0://p' /proc/self/net/dev) || refuse "its device has gone"
  echo "${counters[0]} ${counters[8]} $((counters[1] + counters[9]))"
}

network_down() { :; }
