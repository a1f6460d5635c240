# shellcheck shell=bash disable=SC2034
# A network whose namespace on each node is that of a container on a Swarm overlay. The script sets $overlay_options.

# shellcheck source=slurm_scripts/node/namespace.sh
source "${lib:?}/namespace.sh"
declare -ga overlay_options
device=eth0

address_of() { address=${cards[$1]:?}; }

has_started() { holder=$(docker inspect --format='{{.State.Pid}}' "$container" 2>/dev/null) && ((holder)); }

# The container ends when its standard input closes, and so with this process.
start_container() {
  local folder mounts=() input
  for folder in /usr /bin /lib /lib64; do
    if [[ -e $folder ]]; then mounts+=("--volume=$folder:$folder:ro"); fi
  done
  tar -cT /dev/null | docker import - localhost/hpcc-study:empty
  exec {input}> >(exec docker run --rm --interactive --name="$container" --network="$overlay" "${mounts[@]}" \
    localhost/hpcc-study:empty /bin/cat 3>&- 4<&-)
  helpers+=("$!")
}

network_up() {
  [[ $(docker info --format='{{.Swarm.LocalNodeState}}') == active ]] || refuse "its Docker daemon is in no swarm"
  overlay=hpcc-study-${network_id:?} container=hpcc-study-$network_id-$member
  find_underlay
  if ((member == 1)); then
    docker network create --driver=overlay --attachable --internal "${overlay_options[@]}" "$overlay"
  elif [[ $(docker info --format='{{.Swarm.ControlAvailable}}') == true ]]; then
    await "the overlay did not appear" docker network inspect "$overlay"
  else
    sleep 2 # A worker cannot list a network that it has not joined.
  fi
  start_container
  await "no container could join the overlay" has_started
  take_namespace "$holder"
  description="Swarm's overlay${overlay_options[*]:+ with IPsec}, MTU $mtu"
}

network_connect() { name_members; }

network_down() {
  docker rm --force "$container"
  if ((member > 1)); then return 0; fi
  for _ in {1..20}; do
    docker network rm "$overlay" && break
    sleep 0.25
  done
}
