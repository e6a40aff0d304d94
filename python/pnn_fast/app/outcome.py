"""A run as the visitor now judges it: by which metric, with which scheme and thresholds."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import streamlit as st

from pnn_fast import save_model, workflow
from pnn_fast.app.session import Run, remembered
from pnn_fast.workflow import Comparison, TableModel, Upload
from pnn_fast.workflow.evaluation.comparison import narrowed
from pnn_fast.workflow.reporting import exports
from pnn_fast.workflow.training import equipped

MODEL_FILE = "model.pnn"


@dataclass(frozen=True, eq=False)
class Outcome:
    run: Run
    comparison: Comparison
    model: TableModel

    @cached_property
    def chosen(self) -> Comparison:
        """The comparison as it speaks for the model's own schemes."""
        return narrowed(self.comparison, self.model.schemes_)

    @cached_property
    def model_file(self) -> bytes:
        save_model(self.model, file := BytesIO())
        return file.getvalue()

    def command(self, *more: str) -> str:
        """What gives the same figures on the command line."""
        tables, plan = self.run.tables, self.comparison.plan
        words = ["--test", tables.test.name] if tables.test else []
        verb = "compare" if len(plan.schemes) > 1 else "train"
        words += ["-o", MODEL_FILE] if verb == "train" else []
        return workflow.command_line(verb, tables.table.name, tables.options, plan, *words, *more)

    def held_out_file(self) -> bytes:
        return exports.table_file(exports.held_out_predictions(self.chosen), "held-out.csv")

    def figures_file(self) -> bytes:
        return exports.zipped(exports.figure_files(self.chosen))

    def report(self) -> bytes:
        files = [*self.run.tables.files, Upload(MODEL_FILE, self.model_file)]
        command = self.command("--report", "report.html")
        return workflow.report(self.comparison, command, model=self.model, files=files).encode()


def outcome_of(run: Run, comparison: Comparison, names: tuple[str, ...]) -> Outcome:
    """A scheme is fitted to all rows once, when it is first chosen. Thresholds need no fit."""

    def make() -> Outcome:
        if names not in run.models:
            with st.spinner("Fitting the model to all rows"):
                run.models[names] = workflow.final_model(comparison, names)
        return Outcome(run, comparison, equipped(run.models[names], comparison))

    return remembered("outcome", (run, comparison.plan, names), make)
