"""The advanced settings: device, model folder and, for the appendage, the CRF."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import qt

from leftatrium.appendage.crf_settings import LIMITS
from leftatrium.errors import InputError
from leftatrium.models.card import model_folder, read_card
from leftatrium.slicer_app.logic import AppendageLogic, SegmentationLogic
from leftatrium.slicer_app.panels import widgets

_DEVICES = {"auto": "Automatic (GPU if there is one)", "cpu": "CPU", "cuda": "GPU (CUDA)"}
_CRF_NUMBERS = {
    "smoothness_weight": ("Smoothness weight:", "", "w1: how strongly neighbours agree."),
    "smoothness_sigma_mm": ("Smoothness width:", " mm", "σ1: how far that reaches."),
    "appearance_weight": (
        "Appearance weight:",
        "",
        "w2: how strongly voxels of like brightness agree.",
    ),
    "appearance_sigma_mm": ("Appearance width:", " mm", "σ2: how far that reaches."),
    "intensity_sigma": ("Brightness width:", " × blood", "σ3: which brightness counts as alike."),
}


class AdvancedSection:
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._logic, self._changed = logic, changed
        self.box, form = widgets.section(layout, "Advanced", collapsed=True)
        self.device = qt.QComboBox()
        self.device.toolTip = "Where the networks run."
        self.device.connect(
            "currentIndexChanged(int)", lambda index: self._set(device=self.device.itemData(index))
        )
        self.model = widgets.path_edit(
            "A folder made by leftatrium train. Leave it empty for the shipped model."
        )
        self.model.connect("currentPathChanged(QString)", lambda path: self._set(model=path))
        self.problem = widgets.label(alert=True)
        form.addRow("Device:", self.device)
        form.addRow("Model folder:", self.model)
        form.addRow(self.problem)
        self.numbers: dict[str, widgets.Widget] = {}
        if isinstance(logic, AppendageLogic):
            self._add_crf(form)
            tip = "Your own table of occluder sizes. Leave it empty for the shipped one."
            self.sizes = widgets.path_edit(tip, file=True)
            self.sizes.connect("currentPathChanged(QString)", lambda path: self._set(devices=path))
            form.addRow("Occluder table:", self.sizes)
        self.reset = widgets.button(
            "Restore defaults",
            "Go back to the shipped model and its settings.",
            lambda: self._set(device="auto", model="", use_crf=True, crf={}, devices=""),
        )
        form.addRow(self.reset)

    def _add_crf(self, form: widgets.Widget) -> None:
        self.use_crf = qt.QCheckBox("Refine with the 3D CRF")
        self.use_crf.toolTip = "Makes the slices agree with one another and with the image's edges."
        self.use_crf.connect("toggled(bool)", lambda checked: self._set(use_crf=checked))
        self.beta = qt.QCheckBox("Adaptive factor β")
        self.beta.toolTip = "Lets the CRF act mostly where the network's answer changes."
        self.beta.connect("toggled(bool)", functools.partial(self._set_crf, "beta"))
        form.addRow(widgets.row(self.use_crf, self.beta))
        for name, (text, suffix, tip) in _CRF_NUMBERS.items():
            self.numbers[name] = spin = qt.QDoubleSpinBox()
            spin.minimum, spin.maximum = LIMITS[name]
            spin.singleStep = 0.05 if name == "intensity_sigma" else 0.1
            spin.suffix, spin.toolTip = suffix, tip
            spin.keyboardTracking = False
            spin.connect("valueChanged(double)", functools.partial(self._set_crf, name))
            form.addRow(text, spin)

    def refresh(self) -> None:
        settings, key = self._logic.settings, self._logic.structure.key
        widgets.set_choices(self.device, _DEVICES, settings.device)
        widgets.set_path(self.model, settings.model)
        try:
            read_card(key, model_folder(key, settings.model))
            if self.numbers:
                self._show_crf()
            widgets.say(self.problem, "")
        except InputError as error:
            widgets.say(self.problem, str(error))

    def _show_crf(self) -> None:
        settings = self._logic.settings
        crf = settings.crf_settings()
        widgets.set_path(self.sizes, settings.devices)
        with widgets.silenced(self.use_crf, self.beta, *self.numbers.values()):
            self.use_crf.checked = self.beta.enabled = settings.use_crf
            self.beta.checked = crf.beta
            for name, spin in self.numbers.items():
                spin.enabled = settings.use_crf
                # Setting it again would wipe what the user is typing.
                if spin.value != getattr(crf, name):
                    spin.value = getattr(crf, name)

    def _set(self, **changes: Any) -> None:
        self._logic.configure(**changes)
        self._changed()

    def _set_crf(self, name: str, value: float | bool) -> None:
        self._set(crf=self._logic.settings.crf | {name: value})
