# shellcheck shell=bash disable=SC2034
# The limits are the account's and the partition's QOS's, and users may not read other users' records.
partition="${partition/MaxNodes=1/} QOS=compute"
private_accounts=yes
conf+=$'\nPrivateData=accounts,jobs,usage,users'
accounting+=('add qos compute MaxTRESPerNode=mem=2400M' 'modify account physics set MaxWall=15 MaxTRES=cpu=2 MaxSubmitJobs=1')
