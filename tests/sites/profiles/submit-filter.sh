# shellcheck shell=bash disable=SC2034
# A job-submit filter forbids memory options, and demands an account.
conf+=$'\nJobSubmitPlugins=lua'
cat >/etc/slurm/job_submit.lua <<'END'
function slurm_job_submit(job, partitions, uid)
  if job.account == nil then
    slurm.log_user("Name your project.")
    return slurm.ERROR
  elseif job.min_mem_per_node ~= nil or job.min_mem_per_cpu ~= nil then
    slurm.log_user("This request is against our policy.")
    return slurm.ERROR
  end
  return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
  return slurm.SUCCESS
end
END
