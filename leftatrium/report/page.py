"""The report: one HTML page that needs no other file."""

from __future__ import annotations

import base64
import datetime
import io
from pathlib import Path

import jinja2
import numpy as np
import scipy
from matplotlib.figure import Figure

from leftatrium import __version__
from leftatrium.files import written_whole
from leftatrium.imaging.volume import Volume
from leftatrium.measure.appendage import AppendageFigures
from leftatrium.measure.atrium import AtriumFigures
from leftatrium.report.cases import About
from leftatrium.report.figures import (
    WITHHELD,
    figure_tables,
    notes_on,
    withheld_lines,
)
from leftatrium.report.pictures import pictures_of


def write_report(
    path: str | Path,
    scan: Volume,
    labels: Volume,
    figures: AppendageFigures | AtriumFigures,
    about: About,
) -> None:
    """The structure is label 1."""
    is_appendage = isinstance(figures, AppendageFigures)
    facts = {
        "Case": about.case,
        "Made": datetime.date.today().isoformat(),
        **about.patient,
        "Scan": about.scan,
        "Voxels": " × ".join(f"{step:.2f}" for step in scan.grid.spacing_mm[::-1]) + " mm",
        "Mask": about.mask,
        "Planes and sizes" if is_appendage else "Figures": about.review,
    }
    if about.confidence is not None:
        facts["Confidence"] = f"{about.confidence:.2f} (the prediction's estimated Dice)"
    if isinstance(figures, AppendageFigures) and figures.ostium_source:
        facts["Ostium"] = figures.ostium_source
    versions = f"leftatrium {__version__}, numpy {np.__version__}, scipy {scipy.__version__}"
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title="Left atrial appendage" if is_appendage else "Left atrium",
        about=about,
        facts=facts,
        warnings=[*about.warnings, *figures.warnings, *withheld_lines(figures.withheld)],
        pictures=[
            (caption, _encoded(picture))
            for caption, picture in pictures_of(scan, labels, figures).items()
        ],
        tables=figure_tables(figures),
        withheld=WITHHELD,
        notes=notes_on(figures),
        versions=versions + (f", weights {about.weights:08x}" if about.weights else ""),
    )
    with written_whole(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _encoded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="jpeg", dpi=170, pil_kwargs={"quality": 90, "subsampling": 0})
    return base64.b64encode(picture.getvalue()).decode()
