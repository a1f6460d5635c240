# shellcheck shell=bash disable=SC2154
# The job's side of its runtimes' networks. Each has a step that runs member.sh on every node until the job
# ends: Slurm ends whatever a finished step leaves behind, and ends this step along with the job.

declare -A network_step network_orders network_answers network_problem network_setup network_about setup_noted

# read_answers NETWORK: every member's answer, in $answers by number. A failure marks the network as unusable.
read_answers() {
  local kind number text
  answers=()
  while ((${#answers[@]} < nodes)); do
    read -r -t 120 -u "${network_answers[$1]}" kind number text ||
      kind=failed text="as its step ended or gave no answer; see logs/$SLURM_JOB_ID.log"
    case $kind in
    ok) answers[number]=$text ;;
    failed)
      network_problem[$1]=${text//$'\t'/ }
      echo "network ${1%-*}: $text" >&2
      stop_network "$1"
      return 1
      ;;
    esac
  done
}

ask() {
  echo "$2" >&"${network_orders[$1]}"
  read_answers "$1"
}

# start_network NETWORK JOINER
start_network() {
  local pipes orders replies number began id=$(((SLURM_JOB_ID * 16 + ${#network_answers[@]}) % 2 ** 24))
  pipes=$(mktemp -d) || stop_job "cannot make a temporary folder"
  mkfifo "$pipes"/{orders,answers} || stop_job "cannot make pipes in $pipes"
  clock
  began=$now
  srun --overlap --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --whole --cpu-bind=none --mpi=none \
    --kill-on-bad-exit --wait=0 --input=all bash "$lib/member.sh" "$1" "$id" "$2" <"$pipes/orders" >"$pipes/answers" &
  network_step[$1]=$!
  # The pipe is open for reading too, so that writing to a step that has ended causes no SIGPIPE.
  exec {orders}<>"$pipes/orders" {replies}<"$pipes/answers"
  rm -r "$pipes"
  network_orders[$1]=$orders network_answers[$1]=$replies

  read_answers "$1" || return 0
  for number in "${!answers[@]}"; do echo "card $number ${answers[number]}"; done >&"$orders"
  ask "$1" connect || return 0
  clock
  printf -v "network_setup[$1]" '%d.%06d' $(((now - began) / 1000000)) $(((now - began) % 1000000))
  ask "$1" prove || return 0
  network_about[$1]=$(printf '%s\n' "${answers[@]}" | sort -u)
  ask "$1" proved || true
}

stop_network() {
  local step=${network_step[$1]} tries
  unset "network_step[$1]"
  echo down >&"${network_orders[$1]}"
  for ((tries = 0; tries < 500; tries++)); do
    kill -0 "$step" 2>/dev/null || return 0
    sleep 0.02
  done
  kill "$step"
}

# Runtimes that name the same network share it. What each one got is logged for the manifest.
start_networks() {
  local runtime network joiner about
  for runtime in "${runtimes[@]}"; do
    network=''
    # shellcheck source=/dev/null
    source "$results/slurm_scripts/runtimes/$runtime.sh" job
    [[ $network ]] || continue
    [[ ${network_answers[$network]:-} ]] || start_network "$network" "$joiner"
    [[ ${network_problem[$network]:-} ]] || while read -r about; do
      printf 'network\t%s\t%s\n' "$runtime" "${network%-*}${about:+: $about}"
    done <<<"${network_about[$network]}" >>"$results/logs/$SLURM_JOB_ID.networks"
  done
}

stop_networks() {
  local network
  for network in "${!network_step[@]}"; do stop_network "$network"; done
}

# note_counters WHEN: each member's counters, in the launch's extra.txt. Fails if the network is unusable.
note_counters() {
  local number
  [[ ! ${network_problem[$network]:-} ]] && ask "$network" counters || return
  for number in "${!answers[@]}"; do
    printf 'counters\t%s\t%s\t%s\n' "$1" "$number" "${answers[number]// /$'\t'}"
  done >>extra.txt
}

# note_setup RUNTIME: a job sets a network up once, so only one launch of each runtime carries that time.
note_setup() {
  [[ ! ${setup_noted[$1]:-} && $PWD/ -ef $runs/${PWD##*/} ]] || return 0
  setup_noted[$1]=yes
  printf 'metric\tnetwork_setup_s\t%s\n' "${network_setup[$network]}" >>extra.txt
}
