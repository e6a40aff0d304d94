"""Follows the tutorials, and keeps their pictures: python -m docs.tutorials.draw_pictures."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benches.browser import Visitor, chromium, serving
from pnn_fast.cli import main

HERE = Path(__file__).resolve().parent
IMAGES = HERE.parent / "images"


def in_the_app() -> None:
    with serving(Path.cwd()) as server, chromium() as browser:
        visitor = Visitor(browser, server.url, width=1366, height=768)

        def picture(text: str, name: str) -> None:
            visitor.sees(text)
            visitor.page.mouse.move(0, 0)
            visitor.page.screenshot(path=IMAGES / name, animations="disabled")

        visitor.upload(HERE / "steels.csv")
        visitor.give_role("strength", "Outcome")
        picture("6 inputs", "app-data.png")
        visitor.click("Compare all")
        picture("Usually off by", "app.png")
        visitor.click("Predict", "tab")
        visitor.choose("Start from a past case", "Row 5 (H004)")
        visitor.settle()
        visitor.type("tempering", "480")
        visitor.click("Score this case")
        picture("90% range", "app-predict.png")
        visitor.click("Design", "tab")
        visitor.type("strength at least", "1250")
        visitor.type("elongation at least", "10")
        visitor.click("Suggest recipes")
        picture("Nearest real case", "app-design.png")


def on_the_command_line() -> None:
    """This also prints the output that the page quotes."""
    for line in re.findall(r"^pnn-fast (.*)", (HERE / "command-line.md").read_text("utf-8"), re.M):
        main(shlex.split(line))
    Image.open("figures/roc.png").reduce(2).save(IMAGES / "roc.png")


def in_python() -> None:
    page = (HERE / "python.md").read_text("utf-8")
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), {})
    shutil.copy("ranges-and-reasons.png", IMAGES)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        on_the_command_line()
        in_python()
        in_the_app()
