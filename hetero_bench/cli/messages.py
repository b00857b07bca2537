import errno
import re

import yaml
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from hetero_bench.base.errors import Failure, suggest
from hetero_bench.config.checks import unknown_key

EXTRAS = {"hydra/launcher/submitit_slurm": "slurm", "hydra/launcher/joblib": "joblib"}
OVERRIDE_HELP = "Write key=value, and put a value with unusual characters in quotes: \"key='a (b)'\"."
FULL_DISK = "Free some space, or set paths.output to another disk. The same command takes up whatever is finished."
UNWRITABLE = "If that is in the output folder, correct it or set paths.output to a writable folder."
SYSTEM_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), FULL_DISK),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST, errno.ENOTDIR), UNWRITABLE),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "Raise `ulimit -n`, or lower train.workers or sweep.workers."),
    **dict.fromkeys((errno.ENOMEM, errno.EAGAIN), "Lower train.workers or sweep.workers, or use a larger machine."),
    errno.ENAMETOOLONG: "Use a shorter name.",
}


def explain(error: BaseException) -> str | None:
    """Return the message for a user's mistake, or None for a bug, which keeps its traceback."""
    text = str(error).strip()
    if isinstance(error, Failure):
        return text
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if extra := EXTRAS.get(error.missing_cfg_file):
            return f"That launcher is not installed. Install hetero-bench with its extra: pip install '.[{extra}]'"
        return f"There is no {group} called '{name}'. {suggest(name, error.options, f'{group}=')}"
    if isinstance(error, ConfigCompositionException):
        cause = error.__cause__
        node = getattr(cause, "parent_node", None)
        if missing := re.match(r"Could not override '(sweep\.space\.[^']*)'", text):
            return f"{missing[1]} is not in this sweep's space. Add it with a plus: +{missing[1]}=[...]"
        if text.startswith("Could not override 'cluster.") and getattr(cause, "key", None) == "cluster":
            return "The cluster.* keys need a cluster. Add cluster=slurm."
        if text.startswith("Could not override") and isinstance(node, DictConfig):
            return str(unknown_key(cause.full_key, [str(key) for key in node]))  # type: ignore[union-attr]
        if text.startswith("Error merging override") and isinstance(cause, OmegaConfBaseException):
            return explain(cause)
        if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", text):
            return f"{ambiguous[1]} gives several values. Add -m to run each, or write a list as [a,b]."
    if "Missing mandatory value" in text and "_target_" in text:
        return "model=custom needs a class. Name it in full, as in model._target_=my_file.MyNet."
    if override := getattr(error, "override", None):
        return f"Cannot parse '{override}'. {OVERRIDE_HELP}"
    if isinstance(error, HydraException | OmegaConfBaseException):
        key = getattr(error, "full_key", None)
        cause_text = " ".join(text.split("\n\n")[0].split("\n    full_key")[0].split()).rstrip(".")
        return f"{f'{key}: ' if key else ''}{cause_text}. Check the overrides; --cfg job shows the config."
    if type(error).__module__.startswith("submitit."):  # an optional package, so known by name
        cause_text = " ".join(text.split("\n\n")[0].split())[:300].rstrip(".")
        return f"Slurm refused a job: {cause_text}. Check the cluster.* keys."
    if isinstance(error, yaml.YAMLError):
        return f"A config file is not valid YAML: {' '.join(text.split())}. Correct it and run again."
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        remedy = SYSTEM_REMEDIES.get(error.errno or 0, "Correct that and run again; HYDRA_FULL_ERROR=1 shows more.")
        return f"{error.strerror}: {error.filename}. {remedy}" if error.filename else f"{error.strerror}. {remedy}"
    if isinstance(error, MemoryError):
        return "The job ran out of memory. Use a smaller graph or model, or a larger machine."
    return None
