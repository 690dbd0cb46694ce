"""Experiments with SME off and on, which the built-in runner switches between."""

from dataclasses import replace

from etstudio.capture.config import Batch, ExperimentPair
from etstudio.capture.experiment import Experiment


def with_both_sme_states(batch: Batch) -> Batch:
    """Each experiment that asks for both becomes a pair, with SME off as A."""

    def in_state(experiment: Experiment, state: str) -> Experiment:
        if experiment.request.sme != "both":
            return experiment
        folder, request = experiment.folder, replace(experiment.request, sme=state)
        if folder == batch.root:
            name = f"SME {state}"
            return replace(experiment, name=name, label=name, folder=folder / f"sme_{state}", request=request)
        name, folder = f"{experiment.name}_sme_{state}", folder.with_name(f"{folder.name}_sme_{state}")
        return replace(experiment, name=name, folder=folder, request=request)

    sides = [(in_state(each, "off"), in_state(each, "on")) for each in batch.experiments]
    pairs = [ExperimentPair(off, on) for off, on in sides if off != on]
    for pair in batch.pairs:
        pairs += [
            pair._replace(a=in_state(pair.a, state), b=in_state(pair.b, state)) for state in ("off", "on")
        ]
    experiments = dict.fromkeys(each for both in sides for each in both)
    return replace(batch, experiments=list(experiments), pairs=list(dict.fromkeys(pairs)))
