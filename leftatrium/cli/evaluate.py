"""`leftatrium evaluate`."""

from __future__ import annotations

from pathlib import Path

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs


@click.command()
@click.argument("structure", type=common.STRUCTURE)
@click.argument("data", type=common.PATH)
@common.output_option("DIR", "Where the table, summary, pictures and masks go.")
@common.model_option
@click.option("--masks", type=common.PATH, metavar="DIR", help="Score these saved masks instead.")
@click.option("--locate", is_flag=True, help="For laa: find the appendage without fiducials.")
@click.option("--folds", type=click.IntRange(2), help="Cross-validate: train this many models.")
@common.budget_options
@click.option("--preset", default="default", help="The recipe of each fold.")
@click.option("--by", metavar="COLUMN", help="Also summarise by this column of cases.csv.")
@common.label_option
@common.device_option
@common.json_option
def evaluate(
    structure: str,
    data: Path,
    output: Path,
    model: Path | None,
    masks: Path | None,
    locate: bool,
    folds: int | None,
    minutes: float | None,
    steps: int | None,
    seed: int,
    preset: str,
    by: str | None,
    label: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Score a model, or saved masks, against a data set's labels.

    With --folds the budget is for each fold, and 20 minutes unless given.
    """
    if sum(map(bool, (model, masks, folds))) > 1:
        raise InputError("Give only one of --model, --masks and --folds.")
    check_outputs([output / "scores.csv"])
    from tqdm import tqdm

    from leftatrium.evaluation import outputs, scores, summary
    from leftatrium.imaging.dataset import find_pairs

    pairs, lone = find_pairs(data)
    if by and not any(by.casefold() in pair.facts for pair in pairs):
        raise InputError(f"The data set has no cases.csv with the column {by}.")
    kept = None if masks else outputs.claim_masks_folder(output)
    for path in lone:
        common.warn(f"{path} has no matching image or label, and was left out.")
    if masks:
        predict = scores.saved_predictor(structure, masks, label)
    elif folds:
        from leftatrium.experiments.cross_validation import fold_predictor
        from leftatrium.training.job import Job

        budget = common.budget_from(minutes, steps, usual_minutes=20)
        job = Job(structure, [data], output, budget, seed, device, label, preset=preset)
        with common.stage_bars() as report:
            predict = fold_predictor(job, folds, locate, report, common.warn)
    else:
        predict = scores.model_predictor(structure, model, device, locate)
    found = [
        scores.score_case(pair, structure, label, predict, kept)
        for pair in tqdm(pairs, unit="case", disable=None)
    ]
    for score in found:
        if score.comparison is None:
            common.warn(f"{score.pair.name} failed: {score.remark}")
    result = summary.summarise(found, by and by.casefold()) | {"unpaired": list(map(str, lone))}
    outputs.save_scores(found, result, output)
    saved = scores.saved_predictor(structure, kept, None) if kept else predict
    outputs.save_worst(found, structure, label, saved, output)
    if as_json:
        common.print_json(result)
    else:
        click.echo("\n".join([*summary.summary_lines(result), f"Wrote {output}"]))
