# shellcheck shell=bash disable=SC2034,SC2154
# Makes job.sh run its launches in Kubernetes pods. The job itself runs where `kubectl` does, beside the results.
# Each runtime has one pod on each node. A launch's folder is copied into them, and what it writes is copied back.
# The job script sets: kubectl, manifest, label, start_limit, pod_jobs, pod_files, pod_nests and pod_interfaces.

declare -A pods_of addresses_of
POD_KUBECTL=$(printf '%q ' "${kubectl[@]}")
export POD_KUBECTL POD_NAMES POD_HOSTS POD_ADDRESSES
api_patience=30

ask_api() { "${kubectl[@]}" --request-timeout=10s "$@" </dev/null; }
in_pod() { bash "$lib/pod_step.sh" "$@"; }
scancel() { :; }

use_pods_of() { POD_NAMES=${pods_of[$1]} POD_ADDRESSES=${addresses_of[$1]} current=$1; }

give_up() {
  echo "ended: $*" >"$results/logs/$SLURM_JOB_ID.state"
  stop_job "$*"
}

# Sets $listing to a line for each pod, in the order of the nodes. A restarting API server is waited for.
list_pods() {
  local began=$SECONDS columns='{.metadata.labels.job-name}|{.spec.nodeName}|{.metadata.name}|{.status.podIP}|{.status.phase}'
  columns+='|{.metadata.deletionTimestamp}|{.status.containerStatuses[0].state.*.reason}|{.status.reason} {.status.message}'
  columns+=' {.status.conditions[?(@.type=="DisruptionTarget")].message} {.status.conditions[?(@.type=="PodScheduled")].message}'
  columns+=' {.status.containerStatuses[0].state.*.message}'
  until listing=$(ask_api get pods --selector="$label" \
    --output=jsonpath="{range .items[*]}$columns{'\n'}{end}" 2>"$HPCC_STUDY_TMP/api.log"); do
    if ((SECONDS - began > api_patience)); then
      has_no_api=yes
      give_up "the API server does not answer: $(tail -n 1 "$HPCC_STUDY_TMP/api.log")"
    fi
    sleep 1
  done
  listing=$(sort --field-separator='|' --key=2,2 <<<"$listing") # kubectl refuses to sort while no pod has a node.
}

# Succeeds if all the pods run. Otherwise $waiting says why, unless the reason cannot clear, which ends the job.
pods_run() {
  local job node pod address phase deleted reason message running=0
  list_pods
  waiting=''
  while IFS='|' read -r job node pod address phase deleted reason message; do
    read -r message <<<"${message:0:300}"
    if [[ $deleted || $phase == Failed || $phase == Succeeded ]]; then
      give_up "the pod $pod was evicted, deleted or ended on $node: ${message:-$reason}"
    elif [[ $reason =~ ImagePull|InvalidImage ]]; then
      give_up "$node cannot pull the image of the pod $pod: $message"
    elif [[ $reason == *Error ]]; then
      give_up "the pod $pod cannot start on $node: $message"
    elif [[ $phase == Running && $address ]]; then
      running=$((running + 1))
    elif [[ $pod && ! $node ]]; then
      waiting="the pod $pod cannot be scheduled: $message"
    fi
  done <<<"$listing"
  ((running == nodes * ${#runtimes[@]}))
}

# A Job whose pods a quota or a policy refuses says so only in an event.
refused_pods() {
  ask_api get events --field-selector=reason=FailedCreate --output=jsonpath="{range .items[*]}{.involvedObject.uid} {.message}{'\n'}{end}" |
    grep -F "$(ask_api get jobs --selector="$label" --output=jsonpath="{range .items[*]}{.metadata.uid}{'\n'}{end}")" |
    tail -n 1 | cut -d ' ' -f 2-
}

remove_pods() { ask_api delete jobs --selector="$label" --cascade=foreground --timeout=60s >/dev/null; }

start_pods() {
  local said began=$SECONDS runtime tries=0
  remove_pods # A job that was killed may have left some.
  said=$(ask_api apply --filename="$manifest" 2>&1) || give_up "the cluster did not take $manifest: $(tail -n 1 <<<"$said")"
  until pods_run; do
    ((++tries % 10)) || [[ ! $(refused_pods | tee "$HPCC_STUDY_TMP/refused") ]] ||
      give_up "the cluster refuses a pod: $(<"$HPCC_STUDY_TMP/refused")"
    ((SECONDS - began < start_limit)) || give_up "after $start_limit s, ${waiting:-some pods have not started}"
    sleep 0.3
  done
  for runtime in "${runtimes[@]}"; do
    pods_of[$runtime]=$(pod_column "$runtime" 3) addresses_of[$runtime]=$(pod_column "$runtime" 4)
    : "${POD_HOSTS:=$(pod_column "$runtime" 2)}"
    [[ $(pod_column "$runtime" 2) == "$POD_HOSTS" ]] || give_up "the pods of $runtime are not on the nodes $POD_HOSTS"
  done
  SLURM_JOB_NODELIST=${POD_HOSTS// /,}
}

pod_column() { grep "^${pod_jobs[$1]}|" <<<"$listing" | cut -d '|' -f "$2" | paste -sd ' '; }

# copy_in POD TAR_ARGUMENT...: each file keeps its absolute path.
copy_in() {
  tar -cPf - "${@:2}" | "${kubectl[@]}" exec --stdin "$1" -- tar -xPf - --no-same-owner --no-overwrite-dir --touch
}

# nest_image RUNTIME POD: a tool that runs in the pod gets the pod's own files as its image.
nest_image() {
  [[ ! ${pod_nests[$1]} ]] || "${kubectl[@]}" exec "$2" -- cp --archive --one-file-system / /tmp/pod-root </dev/null
}

fill_pods() {
  local runtime pod files
  for runtime in "${runtimes[@]}"; do
    eval "files=(${pod_files[$runtime]})"
    for pod in ${pods_of[$runtime]}; do
      copy_in "$pod" "$results/slurm_scripts"/{node,runtimes} "${files[@]}" --no-recursion "$results/logs" &&
        nest_image "$runtime" "$pod" && continue
      pods_run
      give_up "the files could not be copied into the pod $pod, whose image must have tar and bash"
    done
  done
}

# The pods' annotations name some network plug-ins, and the interfaces of a pod on the host's network name others.
describe_networks() {
  local runtime interface mtu signs plug_in='' about sign
  local -A mtu_of
  signs=$(ask_api get pods --selector="$label" --output=jsonpath='{.items[*].metadata.annotations}')
  for runtime in "${runtimes[@]}"; do
    use_pods_of "$runtime"
    read -r interface mtu about < <(in_pod 0 bash "$lib/pod_launcher.sh" interface "${POD_ADDRESSES##* }")
    mtu_of[$runtime]="$interface, MTU $mtu" signs+=" $about"
    [[ ! ${pod_interfaces[$runtime]} ]] || mtu_of[$runtime]=${pod_interfaces[$runtime]}
    : "${pod_interfaces[$runtime]:=$interface}"
  done
  for sign in projectcalico:Calico net/cali:Calico wireguard.cali:WireGuard antrea-:Antrea antrea-wg:WireGuard flannel:flannel \
    cilium_:Cilium cilium_wg:WireGuard k8s.ovn.org:OVN k8s.v1.cni.cncf.io:Multus 'net/cni0:a bridge'; do
    [[ $signs != *"${sign%:*}"* || $plug_in == *"${sign#*:}"* ]] || plug_in+="${plug_in:+ and }${sign#*:}"
  done
  for runtime in "${runtimes[@]}"; do
    about="the pod network, by ${plug_in:-a plug-in that does not show its name}"
    [[ $(ask_api get pod "${pods_of[$runtime]%% *}" --output=jsonpath='{.spec.hostNetwork}') != true ]] || about="the host's network"
    printf 'network\t%s\t%s\n' "$runtime" "$about: ${mtu_of[$runtime]}"
  done >"$results/logs/$SLURM_JOB_ID.networks"
}

# The rest of this file takes the place of job.sh's functions.

start_networks() {
  make_local_folder
  cd "$results" || exit
  start_pods
  fill_pods
  describe_networks
}

make_local_folder() {
  HPCC_STUDY_STORE=$(mktemp -d /tmp/hpcc-study-XXXXXX) || stop_job "cannot make a temporary folder"
  HPCC_STUDY_TMP=$HPCC_STUDY_STORE/job
  mkdir "$HPCC_STUDY_TMP"
}

on_every_node() {
  local runtime node
  if [[ $1 == down ]]; then
    [[ ${has_no_api:-} ]] || remove_pods
    rm -rf "$HPCC_STUDY_STORE"
    return 0
  fi
  for runtime in "${runtimes[@]}"; do
    use_pods_of "$runtime"
    for ((node = 0; node < nodes; node++)); do in_pod "$node" bash "$lib/node.sh" "$1" "$runtime" || return; done
  done
}

clear_this_node() { on_every_node down; }
on_first_node() { (cd "$results" && in_pod 0 "$@"); }

job_namespaces() { (use_pods_of "$baseline" && on_first_node sh -c 'readlink /proc/self/ns/*'); }

send_launch() {
  local pod
  for pod in $POD_NAMES; do
    copy_in "$pod" --exclude=launch.txt "$PWD" || pods_run
  done
}

# shellcheck disable=SC2016
pack_launch='bash "$1/node.sh" "$2" "$3" >".leftovers-$HPCC_STUDY_HOST"
  mv "$HPCC_STUDY_TMP/description-$3"* . 2>/dev/null; cp "$HPCC_STUDY_TMP/$3.hosts.${HPCC_STUDY_APPLICATION:-}" .hosts 2>/dev/null
  tar -cf - . && rm -rf "$PWD"'

# A launch that has lost a pod stays incomplete, so its block runs again.
fetch_launch() {
  local node verb=leftovers
  (($1 == 0)) || { verb=clear && pods_run; } || give_up "${waiting:-a pod is gone: it was evicted or deleted}"
  for ((node = 0; node < nodes; node++)); do
    in_pod "$node" bash -c "$pack_launch" - "$lib" "$verb" "$current" | tar -xf - --skip-old-files --no-same-owner && continue
    pods_run
    give_up "the launch's output could not be copied from its pod"
  done
  mv "description-$current"* "$HPCC_STUDY_TMP" 2>/dev/null
  left=$(cat .leftovers-*)
  [[ ! -e .hosts ]] || cat .hosts >>launch.txt
  rm -f .leftovers-* .hosts
}

end_what_is_left() { found=$left; }
