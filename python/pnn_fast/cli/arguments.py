"""The commands and their options. Most are named after a field of `ReadOptions` or `Plan`."""

import json
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

_MAX_SIGMAS = 10_000


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}\nSee {self.prog} --help.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any) -> None:
        from pnn_fast import __version__

        print(f"pnn-fast {__version__}")
        parser.exit()


def parser() -> ArgumentParser:
    top = _Parser(
        prog="pnn-fast",
        description="From a table of past cases to a tested model, and predictions for new cases.",
        epilog="A good start: pnn-fast compare cases.csv --report report.html",
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose, option_sets in (
        ("inspect", "show how a table is read, or what a model is", [_table, _json]),
        ("compare", "find the best scheme, and how good it is", [_compare, *_TRIAL]),
        ("sweep", "score the PNN at many values of sigma", [_sweep, _scoring, _table, _json]),
        ("train", "test one scheme, fit it to all rows, and save it", [_train, *_TRIAL]),
        ("predict", "score new cases with a saved model", [_predict, _layout]),
        (
            "evaluate",
            "test a saved model on later cases",
            [_evaluate, _json, _layout],
        ),
        ("suggest", "propose recipes that should meet a specification", [_suggest, _layout]),
        ("schemes", "list the schemes", []),
        ("app", "do all this in a web browser", [_app]),
    ):
        description = f"{purpose[0].upper()}{purpose[1:]}."
        command = commands.add_parser(
            name, help=purpose, description=description, allow_abbrev=False
        )
        for add_options in option_sets:
            add_options(command)
    return top


# fmt: off
def _compare(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE [options]"
    command.add_argument("--schemes", type=_names, metavar="A,B",
        help='names from "pnn-fast schemes", or "all" (default: a short list)')


def _train(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE -o MODEL.pnn [options]"
    command.add_argument("-o", "--output", required=True, metavar="MODEL.pnn", help="where to save")
    command.add_argument("--scheme", dest="schemes", type=_names, metavar="NAME",
        help='a name from "pnn-fast schemes" (default: auto, or auto-regression for numbers)')


def _sweep(command: ArgumentParser) -> None:
    command.usage = "%(prog)s FILE [options]"
    command.add_argument("--sigmas", type=_sigmas, metavar="LIST",
        help="A,B,C or FIRST:LAST:STEP (default: 31 values from 0.01 to 10)")


def _predict(command: ArgumentParser) -> None:
    command.usage = "%(prog)s MODEL.pnn FILE... -o OUT [options]"
    add = command.add_argument
    add("model", metavar="MODEL.pnn", help='from "pnn-fast train"')
    add("files", nargs="+", metavar="FILE", help="tables of new cases, or folders of them")
    add("-o", "--output", required=True, metavar="OUT", help="a .csv, .parquet or .xlsx file")
    add("--keep", action="append", default=[], metavar="COLUMNS", help="copy these to the output")
    add("--on-bad-row", choices=("stop", "flag"), default="stop",
        help="stop, or write the row with the reason and no prediction (default: stop)")
    add("--coverage", **_COVERAGE)
    add("--explain", type=int, default=0, metavar="N", help="give N reasons for each prediction")
    add = command.add_mutually_exclusive_group().add_argument
    add("--workers", type=int, metavar="N", help="score on a local Dask cluster of N processes")
    add("--scheduler", metavar="ADDRESS", help="score on a running Dask cluster")


def _suggest(command: ArgumentParser) -> None:
    command.usage = '%(prog)s MODEL.pnn --want "strength>=60" -o OUT [options]'
    add = command.add_argument
    add("model", metavar="MODEL.pnn", help='from "pnn-fast train"')
    add("-o", "--output", required=True, metavar="OUT", help="a .csv, .parquet or .xlsx file")
    add("--want", action="append", default=[], metavar="LIMIT",
        help='"TARGET>=X", "TARGET<=X" or "TARGET=CLASS", in quotes; may be repeated')
    aim = command.add_mutually_exclusive_group().add_argument
    aim("--maximise", "--maximize", metavar="TARGET", help="seek to beat the highest so far")
    aim("--minimise", "--minimize", metavar="TARGET", help="seek to beat the lowest so far")
    add("--candidates", dest="file", metavar="FILE", help="rank these recipes, and search for none")
    add("--count", type=int, default=5, metavar="N", help="how many to suggest (default: 5)")
    add("--coverage", **_COVERAGE)
    add = command.add_argument_group("limits on the inputs (each may be repeated)").add_argument
    add("--range", action="append", default=[], metavar="COLUMN=LOW:HIGH",
        help="in place of the range of the past cases")
    add("--fix", action="append", default=[], metavar="COLUMN=VALUE", help="do not vary it")
    add("--sum", action="append", default=[], metavar="A,B,C=TOTAL", help="these must add up")


def _evaluate(command: ArgumentParser) -> None:
    command.usage = "%(prog)s MODEL.pnn FILE [options]"
    add = command.add_argument
    add("model", metavar="MODEL.pnn", help='from "pnn-fast train"')
    add("file", metavar="FILE", help="a table with the model's inputs and its target")
    add("--positive", metavar="LABEL", help="the class to be found (default: as in training)")
    add("--group", metavar="COLUMN", help="the patient or batch, for the intervals")
    add("--report", metavar="OUT.html", help="also write a report")


def _app(command: ArgumentParser) -> None:
    command.add_argument("--port", type=_port, default=8501, metavar="N", help="(default: 8501)")
    command.add_argument("--host", default="127.0.0.1", metavar="ADDRESS",
        help="where to listen (default: 127.0.0.1, this computer only)")


def _json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print the result as JSON")


def _fitting(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--set", dest="params", action="append", type=_setting, metavar="PARAM=VALUE",
        help="a parameter of the scheme, such as sigma=0.1; may be repeated")
    add("--published", action="store_true", help="the papers' settings, and their one 80/20 split")
    add("--folds", type=int, metavar="N", help="of the cross-validation (default: 5)")
    add("--save-predictions", metavar="OUT", help="write the held-out predictions to this table")
    add("--figures", metavar="FOLDER", help="write the plots there, as PDF and PNG files")
    add = command.add_argument_group("decisions (pass, fail or review)").add_argument
    add("--min-recall", type=_share, metavar="R", help="the share of --positive rows to stop")
    add("--pass-class", metavar="LABEL", help="the good class, for --max-escape")
    add("--max-escape", type=_share, metavar="R", help="the share of bad rows that may pass")


def _scoring(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--test", metavar="FILE", help="score on this file's rows")
    add("--metric", metavar="NAME", help="what best means (default: auc, or r2)")
    add("--positive", metavar="LABEL", help="the class to be found, for sensitivity and recall")
    add("--seed", type=int, metavar="N", help="for dealing the rows into folds (default: 0)")
    add("--report", metavar="OUT.html", help="also write a report")


def _table(command: ArgumentParser) -> None:
    command.usage = command.usage or "%(prog)s FILE [options]"
    command.add_argument("file", metavar="FILE", help="CSV or other text, Excel, Parquet or ARFF")
    add = command.add_argument_group("columns (by name, or by position from 1)").add_argument
    add("--target", action="append", metavar="COLUMN",
        help="what to predict (default: the last column); repeat it for several numbers")
    add("--task", choices=("classification", "regression"), help="whether it is classes or numbers")
    add("--case", choices=("keep", "merge"), help="for labels that differ only in case")
    add("--id", action="append", metavar="COLUMNS", help="these only name the rows")
    add("--drop", action="append", metavar="COLUMNS", help="leave these out")
    add("--feature", action="append", metavar="COLUMNS", help="use these, whatever they look like")
    add("--categorical", action="append", metavar="COLUMNS", help="use these as categories")
    add("--group", metavar="COLUMN", help="keep the rows of one patient or batch together")
    add("--group-pattern", metavar="REGEX", help="the part of that column that names the group")
    add("--time", metavar="COLUMN", help="test on rows that are later by this column")
    add("--independent", action="store_true", help="the rows are unrelated: keep none together")
    _layout(command)


def _layout(command: ArgumentParser) -> None:
    add = command.add_argument_group("layout (guessed unless given)").add_argument
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or position")
    add("--skip-rows", type=int, metavar="N", help="rows above the table")
    add("--delimiter", metavar="CHAR", help='one character, "tab" or "space"')
    add("--decimal", choices=(".", ","), metavar="MARK", help='"." or ","')
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--na", action="append", metavar="WORD", help="another word for a gap; may be repeated")
# fmt: on


_TRIAL = (_fitting, _scoring, _table, _json)


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise ArgumentTypeError(f"expected PARAM=VALUE, such as sigma=0.1, got {text!r}")
    return name, _value(value)


def _value(text: str) -> Any:
    """A value as JSON or Python spells it, a list with commas, or else text."""
    for read in (json.loads, float):
        with suppress(ValueError):
            return read({"True": "true", "False": "false", "None": "null"}.get(text, text))
    return [_value(item.strip()) for item in text.split(",")] if "," in text else text


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ArgumentTypeError(f"expected a share, such as 0.95 or 95%, got {text!r}") from None


_COVERAGE: dict[str, Any] = {
    "type": _share,
    "default": 0.9,
    "metavar": "SHARE",
    "help": "how many outcomes should lie between low and high (default: 0.9)",
}


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise ArgumentTypeError(f"expected a number from 1 to 65535, got {text!r}")
    return int(text)


class _Sigmas(NamedTuple):
    text: str
    values: list[float]


def _sigmas(text: str) -> _Sigmas:
    with suppress(ValueError, ArithmeticError):
        if ":" not in text:
            return _Sigmas(text, [float(word) for word in _names(text)])
        first, last, step = map(float, text.split(":"))
        if 0 <= (steps := int(round((last - first) / step, 9))) < _MAX_SIGMAS:
            return _Sigmas(text, [float(f"{first + step * i:.12g}") for i in range(steps + 1)])
    raise ArgumentTypeError(
        f"expected A,B,C or FIRST:LAST:STEP with at most {_MAX_SIGMAS:,} values, got {text!r}"
    )
