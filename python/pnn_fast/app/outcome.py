"""A run as the visitor now judges it: by which metric, with which scheme and thresholds."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import streamlit as st

from pnn_fast import save_model, workflow
from pnn_fast.app.session import Run, remembered
from pnn_fast.workflow import Comparison, TableModel, Upload
from pnn_fast.workflow.training import equipped

MODEL_FILE = "model.pnn"


@dataclass(frozen=True, eq=False)
class Outcome:
    run: Run
    comparison: Comparison
    model: TableModel

    @property
    def name(self) -> str:
        return self.model.scheme

    @cached_property
    def model_file(self) -> bytes:
        save_model(self.model, file := BytesIO())
        return file.getvalue()

    def command(self, *more: str) -> str:
        """What gives the same figures on the command line."""
        cases, plan = self.run.cases, self.comparison.plan
        words = ["--test", cases.test.name] if cases.test else []
        verb = "compare" if len(plan.schemes) > 1 else "train"
        words += ["-o", MODEL_FILE] if verb == "train" else []
        return workflow.command_line(verb, cases.table.name, cases.options, plan, *words, *more)

    def report(self) -> bytes:
        files = [*self.run.cases.files, Upload(MODEL_FILE, self.model_file)]
        command = self.command("--report", "report.html")
        return workflow.report(self.comparison, command, model=self.model, files=files).encode()


def outcome_of(run: Run, comparison: Comparison, name: str) -> Outcome:
    """A scheme is fitted to all rows once, when it is first chosen. Thresholds need no fit."""

    def make() -> Outcome:
        if name not in run.models:
            with st.spinner(f"Fitting {name} to all rows"):
                run.models[name] = workflow.final_model(comparison, name)
        return Outcome(run, comparison, equipped(run.models[name], comparison))

    return remembered("outcome", (run, comparison.plan, name), make)
