# shellcheck shell=bash
# A node's own sockets, NUMA domains, cores and hardware threads, as far as the job may use them.
# Needs $cpus, the job's CPU list, and $node, its name.
# HPCC_STUDY_SHAPE, if it is set, holds the four counts that were planned for.

# A line "SOCKET,DOMAIN,CORE,CPU" for each of the job's CPUs, in that order, whatever the kernel's numbering.
job_cpus() {
  lscpu --parse=SOCKET,NODE,CORE,CPU | sort -t, -k1,1n -k2,2n -k3,3n -k4,4n | awk -F, -v allowed="${cpus:?}" '
    BEGIN { for (i = split(allowed, ranges); i; i--) { n = split(ranges[i], ends, "-")
                                                       for (c = +ends[1]; c <= +ends[n]; c++) may[c] } }
    !/^#/ && $4 in may'
}

# The four counts of the largest even part. Where cores are reserved, the domain with the fewest decides.
find_topology() {
  job_cpus | awk -F, '
    function fewest(counts,  key, least) { for (key in counts) if (!least || counts[key] < least) least = counts[key]
                                           return least }
    !threads[$1, $2, $3]++ && !cores[$1, $2]++ && !domains[$1]++ { sockets++ }
    END { print sockets, sockets * fewest(domains), fewest(domains) * fewest(cores), fewest(threads) }'
}

# The CPUs that the ranks' masks count, on one line.
list_cpus() {
  job_cpus | awk -F, -v shape="${HPCC_STUDY_SHAPE:-}" '
    BEGIN { planned = split(shape, most, " "); each = most[2] ? most[2] / most[1] : 1 }
    { domain = $1 SUBSEP (most[2] ? $2 : ""); core = domain SUBSEP $3
      if (!(domain in domain_number)) domain_number[domain] = ++domains[$1]
      if (!(core in core_number)) core_number[core] = ++cores[domain]
      if (!planned || domain_number[domain] <= each && core_number[core] <= most[3] / each && ++threads[core] <= most[4])
        printf "%s ", $4 }
    END { print "" }'
}

# Slurm does not know that a node differs from the one that was looked at, and the masks would be wrong on it.
check_topology() {
  local planned found
  read -ra planned <<<"${HPCC_STUDY_SHAPE:-}"
  ((${planned[1]:-0})) || return 0
  read -ra found < <(find_topology)
  ((found[0] == planned[0] && found[1] == planned[1] && found[2] >= planned[2] && found[3] >= planned[3])) && return
  echo "hpcc-study: ${node:?} has other sockets, NUMA domains, cores a socket or threads a core (${found[*]}) than were" \
    "planned for (${planned[*]}); exclude it in the site file, or run 'hpcc-study doctor STUDY --site FILE --probe' again" >&2
  return 1
}
