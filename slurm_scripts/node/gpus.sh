# shellcheck shell=bash
# A node's GPUs, and the one that a rank gets. HPCC_STUDY_GPUS holds their vendor.
# The caller sets these:
declare -g rank ppn
declare -ga masks node_cpus inside

# The root of /sys and /dev, which tests move.
machine=${HPCC_STUDY_MACHINE:-}

# The two functions below print a line "NUMBER NAME FOLDER" for each GPU that the job may open. NAME selects it however
# a container numbers its devices, and FOLDER is the device's in /sys.
nvidia_gpus() {
  local number name bus
  nvidia-smi --query-gpu=index,uuid,pci.bus_id --format=csv,noheader | while IFS=', ' read -r number name bus; do
    bus=${bus,,}
    echo "$number $name $machine/sys/bus/pci/devices/${bus: -12}"
  done
}

amd_gpus() {
  local file minor id number=0
  while read -r file; do
    minor=$(sed -n 's/^drm_render_minor //p' "$file" 2>/dev/null)
    [[ -w $machine/dev/dri/renderD$minor ]] || continue
    id=$(sed -n 's/^unique_id //p' "$file")
    if [[ ${id:-0} == 0 ]]; then id=$number; else printf -v id 'GPU-%016x' "$id"; fi
    echo "$((number++)) $id $machine/sys/class/drm/renderD$minor/device"
  done < <(printf '%s\n' "$machine"/sys/class/kfd/kfd/topology/nodes/*/properties | sort --version-sort)
}

visibility_variable() {
  if [[ $HPCC_STUDY_GPUS == amd ]]; then echo ROCR_VISIBLE_DEVICES; else echo CUDA_VISIBLE_DEVICES; fi
}

# Prints a line "NAME NEAR_CPUS" for each GPU of the job. Where Slurm does not hide the others, a variable lists them.
list_gpus() {
  local variable number name folder entry entries=() all=()
  local -A line_of=()
  while read -r number name folder; do
    line_of[$number]="$name $(cat "$folder/local_cpulist" 2>/dev/null)"
    line_of[$name]=${line_of[$number]}
    all+=("$number")
  done < <("${HPCC_STUDY_GPUS}_gpus")
  variable=$(visibility_variable)
  if [[ -v $variable ]]; then read -ra entries <<<"${!variable//,/ }"; else entries=("${all[@]}"); fi
  # A part of a GPU, as MIG makes, is known only by its entry.
  for entry in "${entries[@]}"; do echo "${line_of[$entry]:-$entry}"; done
}

# Prints the job's GPUs with commas between them, for a daemon that is outside the job.
job_gpus() { cut -d ' ' -f 1 "$HPCC_STUDY_TMP/gpus" | paste -s -d ,; }

# nearest_gpu PLACE CPU...: reads what list_gpus printed, and prints the GPU of the node's rank at PLACE, from 0.
# Each CPU is a rank's first. The GPUs are shared as evenly as can be. Those near a rank's CPU are given out first,
# then those of its socket, and then the rest.
nearest_gpu() {
  awk -v place="$1" -v listed="${*:2}" -v cpus="$machine/sys/devices/system/cpu" '
    function socket(cpu,  file, id) { file = cpus "/cpu" cpu "/topology/physical_package_id"
                                      getline id <file; close(file); return id }
    function distance(cpu, gpu,  ranges, ends, i, n) {
      for (i = split(near[gpu], ranges, ","); i; i--) { n = split(ranges[i], ends, "-")
                                                        if (+ends[1] <= +cpu && +cpu <= +ends[n]) return 0 }
      return near[gpu] != "" && socket(cpu) == socket(near[gpu] + 0) ? 1 : 2 }
    { name[NR] = $1; near[NR] = $2 }
    END {
      ranks = split(listed, first)
      for (share = 1; NR && !given[place + 1]; share++)
        for (most = 0; most <= 2; most++)
          for (rank = 1; rank <= ranks; rank++)
            for (gpu = 1; gpu <= NR && !given[rank]; gpu++)
              if (users[gpu] < share && distance(first[rank], gpu) <= most) { given[rank] = gpu; users[gpu]++ }
      if (NR) print name[given[place + 1]] }'
}

# Shows this rank only its own GPU. That is done inside the runtime, so that an image's variables do not undo it.
take_own_gpu() {
  local place=${HPCC_STUDY_PLACE:-$rank} other mask first_cpus=() gpu
  for ((other = place - place % ppn; ${#first_cpus[@]} < ppn; other++)); do
    mask=${masks[other % ${#masks[@]}]}
    first_cpus+=("${node_cpus[${mask%-*}]}")
  done
  gpu=$(nearest_gpu $((place % ppn)) "${first_cpus[@]}" <"$HPCC_STUDY_TMP/gpus")
  if [[ ! $gpu ]]; then
    echo "hpcc-study: this job has no $HPCC_STUDY_GPUS GPU on $HPCC_STUDY_NODE; correct 'gres' or 'gpu_vendor' in the site file" >&2
    exit 1
  fi
  inside=("$(visibility_variable)=$gpu" "${inside[@]}")
  # Slurm sets these for AMD's GPUs too, where they choose among those that the first variable leaves.
  if [[ $HPCC_STUDY_GPUS == amd ]]; then inside=({CUDA,HIP}_VISIBLE_DEVICES=0 GPU_DEVICE_ORDINAL=0 "${inside[@]}"); fi
}

# Has NCCL on the first node log its transports among the records, unless the user has asked it for a log.
log_nccl() {
  local level=${NCCL_DEBUG:-}
  if ((rank >= ppn)) || [[ ${NCCL_DEBUG_FILE:-} || ${level^^} =~ INFO|TRACE || ! -d ${HPCC_STUDY_RECORDS:-} ]]; then return; fi
  inside=(NCCL_DEBUG=INFO "NCCL_DEBUG_FILE=$HPCC_STUDY_RECORDS/launch-process-nccl.log.$rank.%p" "${inside[@]}")
}
