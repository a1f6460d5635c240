# shellcheck shell=bash
# What must hold on a secure node. Each function prints a line for each problem, with its fix. Needs `settings`.
# The prolog calls the first two for every job, and check.sh calls all.

: "${here:?}" "${partition:?}" "${secure_nodes:?}" "${admitted:?}" "${slurmd_port:?}" "${job_path:?}"
chain=hpcc-study-secure

# slurm_setting NAME: its value in $slurm_config, without case.
slurm_setting() { sed -n "s/^$1 *= //p" <<<"$slurm_config" | tr '[:upper:]' '[:lower:]'; }

slurm_problems() {
  local slurm_config name flags
  slurm_config=$(scontrol show config) || echo "Slurm's controller does not answer"
  flags=$(slurm_setting PrologFlags)
  [[ $flags == *deferbatch* && $flags == *alloc* && $flags != *nohold* ]] ||
    echo "a job can start before its prolog has ended. Set PrologFlags=Alloc,DeferBatch, without NoHold"
  [[ $(slurm_setting JobSubmitPlugins) == *lua* ]] || echo "job_submit.lua is not used. Set JobSubmitPlugins=lua"
  for name in TaskProlog TaskEpilog; do
    [[ $(slurm_setting "$name") == "(null)" ]] || echo "$name runs with the submitter's environment. Remove it"
  done
  [[ $(slurm_setting SlurmdPort) == "$slurmd_port" ]] || echo "SlurmdPort has changed. Run set-up.sh again"
  return 0
}

# Prints the firewall's programs: one for IPv4, and one for IPv6 where the node has that.
firewall_tools() {
  echo iptables
  if [[ -e /proc/net/if_inet6 ]]; then echo ip6tables; fi
}

# firewall_rules TOOL: the rules of our chain, one to a line.
firewall_rules() {
  local address
  echo "-i lo -j RETURN"
  for address in $admitted; do
    if [[ $1 == ip6tables && $address == *:* || $1 == iptables && $address != *:* ]]; then
      echo "-s $address -j RETURN"
    fi
  done
  echo "-p tcp -j REJECT --reject-with tcp-reset"
}

# The rule that leads to our chain, as iptables prints it.
firewall_entry() { echo "-p tcp -m tcp --dport $slurmd_port -j $chain"; }

# shellcheck disable=SC2046 # A rule is several words.
firewall_problems() {
  local tool
  for tool in $(firewall_tools); do
    "$tool" -w -C INPUT $(firewall_entry) 2>/dev/null && "$tool" -w -C "$chain" $(firewall_rules "$tool" | tail -n 1) ||
      echo "any host can reach slurmd past $tool, and start steps in a job. Run $here/firewall.sh"
  done
}

firewall_order_problems() {
  local tool
  for tool in $(firewall_tools); do
    [[ $("$tool" -w -S INPUT 1 2>/dev/null) == "-A INPUT $(firewall_entry)" ]] &&
      [[ $("$tool" -w -S "$chain" | grep -c '^-A') == $(firewall_rules "$tool" | wc -l) ]] ||
      echo "the rules of $tool are not the first, or were changed. Run $here/firewall.sh"
  done
}

# The controller passes messages on through other nodes, which the firewall does not admit.
forwarding_problems() {
  local slurm_config all
  slurm_config=$(scontrol show config) all=$(sinfo --noheader --all --Node --format=%N | sort -u | wc -l)
  ((all == $(wc -w <<<"$secure_nodes") || all <= $(slurm_setting TreeWidth))) ||
    echo "Slurm would reach the secure nodes through others. Set TreeWidth=65533"
}

prolog_problems() {
  local slurm_config name file node
  slurm_config=$(scontrol show config)
  for name in Prolog Epilog; do
    file=$(sed -En "s/^$name(\[[0-9]+\])? *= //p" <<<"$slurm_config")
    # shellcheck disable=SC2086 # It may be a pattern, or several files.
    [[ $file == *"$here/${name,}.sh"* ]] || grep -qsF "$here/${name,}.sh" $file /dev/null ||
      echo "Slurm does not run ${name,}.sh. Set $name=$here/${name,}.sh, or call it from yours"
  done
  for node in $(sinfo --noheader --Node --partition="$partition" --format=%N); do
    [[ " $secure_nodes " == *" $node "* ]] || echo "$node has joined the partition $partition. Run set-up.sh again"
  done
}

# Asks the controller, which submits nothing.
job_submit_problems() {
  local ask=(env -i PATH="$PATH" ${SLURM_CONF:+"SLURM_CONF=$SLURM_CONF"} sbatch --test-only --partition="$partition" --chdir=/)
  local script="#!$here/launch"$'\n:' option
  "${ask[@]}" <<<"$script" &>/dev/null || echo "Slurm would refuse any secure job of yours. Try: sbatch --test-only -p $partition --wrap=:"
  for option in --get-user-env --container=/; do
    if "${ask[@]}" "$option" <<<"$script" &>/dev/null; then
      echo "a secure job may have $option. Put $here/job_submit.lua beside the controller's slurm.conf"
    fi
  done
}

# A plug-in takes options from the submitter's environment, before the launcher starts.
spank_problems() {
  local slurm_config file
  slurm_config=$(scontrol show config)
  file=$(sed -n 's/^PlugStackConfig *= \//\//p' <<<"$slurm_config")
  [[ $file ]] || file=$(dirname "$(sed -n 's/^SLURM_CONF *= //p' <<<"$slurm_config")")/plugstack.conf
  # shellcheck disable=SC2046 # Each is a pattern.
  if grep -qsE '^\s*(required|optional)' "$file" $(sed -n 's/^\s*include\s\+//p' "$file" 2>/dev/null); then
    echo "$file loads SPANK plug-ins. Remove them from the secure nodes"
  fi
}

launcher_problems() {
  [[ -x $here/launch ]] && ! ldd "$here/launch" 2>/dev/null | grep -q '\.so' &&
    [[ $("$here/launch" <(echo env)) == *PATH="$job_path"* ]] ||
    echo "$here/launch is missing, or is not the static program that set-up.sh builds. Run set-up.sh again"
}

# changeable PATH: prints the first of it and its parents that someone other than root can change.
changeable() {
  local path
  path=$(realpath --canonicalize-missing "$1")
  while [[ $path ]]; do
    find "$path" -maxdepth 0 \( ! -uid 0 ! -uid "$(stat --format=%u /)" -o -perm /022 ! -perm -1000 \) 2>/dev/null | grep . && return
    path=${path%/*}
  done
}

file_problems() {
  local path tool
  for tool in gocryptfs apptainer one-writer gpg gpgv curl openssl; do
    PATH=$job_path command -v "$tool" >/dev/null || echo "jobs have no $tool. Install it, and run set-up.sh again"
  done
  for path in "$here"/* "$here"/signers/* ${job_path//:/ }; do
    changeable "$path"
  done | sort -u | sed 's/$/ can be changed by others than root. Correct its owner and mode/'
  find "$here/nodes" -maxdepth 0 -perm /077 -printf 'others can read the private key. Run: chmod 700 %p\n'
}

signer_problems() {
  local file
  for file in "$here"/signers/*.gpg; do
    gpg --homedir /nonexistent --no-keyring --trust-model always --with-colons --show-keys "$file" 2>/dev/null |
      grep '^fpr:' | cut -d : -f 10 | sort -u
  done | sort | uniq -d | sed "s|.*|two users in $here/signers have the key &. Remove it from one|"
}

swap_problems() {
  local device
  while read -r device _; do
    [[ $device == /dev/zram* ]] || lsblk --inverse --noheadings --output TYPE "$device" 2>/dev/null | grep -q crypt ||
      echo "keys can reach the disk through the swap space $device. Turn it off, or encrypt it"
  done < <(tail -n +2 /proc/swaps)
}
