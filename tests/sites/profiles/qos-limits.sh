# shellcheck shell=bash disable=SC2034
# The default QOS limits a job's time and nodes, and the user's queued jobs. Slurm takes a job that is over, and holds it.
partition=${partition/MaxNodes=1/}
accounting+=("modify qos normal set MaxWall=10 MaxTRESPerJob=node=${qos_nodes:-1} MaxSubmitJobsPerUser=2")
