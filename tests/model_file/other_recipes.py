"""Prints the answers of the models in a folder, with every constant of the recipes changed.

python -m tests.model_file.other_recipes FOLDER
"""

import ast
import pickle
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

RECIPES = ("pnn_fast.estimators", "pnn_fast.schemes", "pnn_fast.workflow.scoring")
changed = []


def _is_constant(statement):
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    return all(target and ast.unparse(target).isupper() for target in targets)


class _Loader(SourceFileLoader):
    def get_code(self, name):
        module = ast.parse(self.get_source(name))
        for statement in filter(_is_constant, module.body):
            for node in ast.walk(statement):
                # Small whole numbers are positions and codes.
                if isinstance(node, ast.Constant) and type(node.value) is float:
                    node.value *= 0.75
                elif isinstance(node, ast.Constant) and type(node.value) is int and node.value > 9:
                    node.value += node.value // 4
                else:
                    continue
                changed.append(ast.unparse(statement))
        return compile(module, self.path, "exec")


class _Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if not name.startswith(RECIPES) or not (spec := super().find_spec(name, path, target)):
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


def all_answers(folder):
    """For each model, its answers to the queries beside it, or why it was refused."""
    from pnn_fast.model_file import ModelFileError, load_model

    found = {}
    for path in Path(folder).glob("*.pnn"):
        queries = pickle.loads(path.with_suffix(".queries").read_bytes())
        try:
            model = load_model(path)
        except ModelFileError as error:
            found[path.stem] = error
            continue
        if hasattr(model, "assess"):
            found[path.stem] = model.assess(queries).frame.select_dtypes("number").to_numpy()
        else:
            methods = ("predict_proba", "decision_function", "predict")
            found[path.stem] = next(getattr(model, m) for m in methods if hasattr(model, m))(
                queries
            )
    return found


if __name__ == "__main__":
    sys.meta_path.insert(0, _Finder)
    pickle.dump((all_answers(sys.argv[1]), changed), sys.stdout.buffer)
