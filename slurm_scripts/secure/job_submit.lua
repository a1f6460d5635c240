-- Slurm's job_submit plug-in for secure jobs. It refuses what would run the submitter's code on a node before the
-- launcher has cleaned the environment. A secure job is known by its first line, as the prolog admits no other.
local first_line = "#!@FOLDER@/launch\n"

-- The launcher would drop these, like all others. Refusing them here leaves the token unspent for the real job.
local loaders = {"LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "BASH_ENV", "SLURM_TASK_PROLOG", "SLURM_TASK_EPILOG"}

local function forbidden_option(job)
  for _, name in ipairs(loaders) do
    if job.environment[name] then
      return name .. " in its environment"
    end
  end
  if job.environment["SLURM_GET_USER_ENV"] then
    return "--get-user-env or --export, with which Slurm runs your profile"
  elseif job.container then
    return "--container"
  elseif (job.spank_job_env_size or 0) > 0 then
    return "options of SPANK plug-ins"
  end
end

function slurm_job_submit(job, partitions, uid)
  if job.script and job.script:sub(1, #first_line) == first_line then
    local option = forbidden_option(job)
    if option then
      slurm.log_user("A secure job cannot have %s.", option)
      return slurm.ESLURM_ACCESS_DENIED
    end
  end
  return slurm.SUCCESS
end

function slurm_job_modify(request, job, partitions, uid)
  return slurm.SUCCESS
end
