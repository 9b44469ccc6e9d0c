"""Finding the scenarios that a genome was evolved on."""

from pathlib import Path

from neatmp._errors import InputError
from neatmp._evolution.checkpoint import Damaged, parse_checkpoint
from neatmp._evolution.folder import CHECKPOINTS, MAX_CHECKPOINT_BYTES
from neatmp._evolution.settings import Settings, load_settings
from neatmp._files import read_text, shipped
from neatmp._scenario import Scenario, scenarios_of, split

_CONFIGS = {"universal": "universal_full", "universal_v1": "universal"}  # where the names differ


def training_scenarios(genome: Path) -> list[Scenario]:
    """Those of the run that the genome lies in, or of the config that a shipped genome is named after; or none."""
    file = genome.with_name(CHECKPOINTS[0])
    if file.is_file():
        try:
            checkpoint = parse_checkpoint(read_text(file, MAX_CHECKPOINT_BYTES), file)
        except Damaged as fault:
            raise InputError(f"the checkpoint is damaged: {fault}", "give `scenario=`", file) from None
        saved = {key: entry for key, entry in checkpoint.settings.items() if key in ("scenarios", "test_share")}
        if saved.get("scenarios", {}).get("object"):
            return []
        settings = Settings.of({}).over_saved(saved)
    elif genome in shipped("genome").values() and (
        config := shipped("config").get(_CONFIGS.get(genome.stem, genome.stem))
    ):
        settings = load_settings(str(config), {})
    else:
        return []
    try:
        scenarios = scenarios_of(settings.config.scenarios, settings.base("scenarios"))
    except InputError as error:
        cause = f"the run's scenarios cannot be loaded: {error.cause}"
        raise InputError(cause, "give `scenario=`", error.file) from None
    return split(scenarios, share)[0] if (share := settings.config.test_share) else scenarios
