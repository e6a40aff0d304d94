"""The page for a model file: how it scored, a test on later cases, predictions and recipes."""

from io import BytesIO

import streamlit as st

from pnn_fast import load_model, workflow
from pnn_fast.app import design, predict, results
from pnn_fast.app.display import download, grid, mistakes_shown, say
from pnn_fast.app.session import key, remembered, upload_of
from pnn_fast.workflow import ReadOptions, TableModel, Upload
from pnn_fast.workflow.reporting import cautions, model_card, overview, tables, wording
from pnn_fast.workflow.reporting.options import evaluate_command


def show(upload: Upload) -> None:
    file = BytesIO(upload.data)
    file.name = upload.name
    model = remembered("model", upload, lambda: load_model(file))
    card = model_card.summary(model)
    if not isinstance(model, TableModel):  # Saved from Python: it knows too little for the rest.
        say(model_card.introduction(upload.name, card), style="verdict")
        predict.show_file(model)
        return
    scored, predicting, designing = st.tabs(["Results", "Predict", "Design"])
    with scored:
        say(model_card.introduction(upload.name, card), style="verdict")
        if (errors := overview.errors(model)) is not None:
            results.show_errors(errors)
        say(*model_card.how_it_scored(card), style="" if errors is None else "aside")
        say(*(model.evidence_ or {}).get("cautions", []), style="caution")
        results.show_drivers(model)
        with st.expander("Test it on later cases"), mistakes_shown():
            _show_later(model, upload)
    with predicting:
        predict.show(model, None)
    with designing:
        design.show(model, None)


def _show_later(model: TableModel, saved: Upload) -> None:
    if not (later := upload_of(st.file_uploader("Later cases, with outcomes", key=key("later")))):
        return
    found = remembered("evaluation", (model, later), lambda: workflow.evaluate(model, later))
    for part in found.per_target:
        say(*wording.evaluation_verdict(part), style="verdict")
        grid(tables.every_metric(part.scores))
    say(*cautions.of_evaluation(found), style="caution")
    command = evaluate_command(saved.name, later.name, ReadOptions(), "--report", "report.html")
    download(
        "Download the report",
        "report.html",
        lambda: workflow.evaluation_report(found, command, files=[later, saved]).encode(),
    )
