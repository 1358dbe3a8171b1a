"""Runs a small model's script, and forgives the slips that such models make.

Like a notebook, it prints the last expression and keeps the figures. A file
that was saved beside outputs/, or over an input, is delivered all the same.
"""

import ast
import shutil
import sys
import traceback
import warnings
from pathlib import Path

OUTPUTS = Path("outputs").absolute()
FOLDERS = [Path.cwd(), Path("inputs").absolute()]
# small.go knows a failure by these words.
FAILED = "The code failed."
MOST_SHOWN = 5
SHOWN_BYTES = 300


def stamps():
    files = [file for folder in FOLDERS for file in folder.glob("*")] + list(OUTPUTS.rglob("*"))
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def unfenced(code):
    first, _, rest = code.strip().partition("\n")
    return rest.rsplit("\n```", 1)[0] if first.startswith("```") else code


def run(source, names):
    tree = ast.parse(source, "script")
    last = [tree.body.pop()] if tree.body and isinstance(tree.body[-1], ast.Expr) else []
    exec(compile(tree, "script", "exec"), names)
    for statement in last:
        value = eval(compile(ast.Expression(statement.value), "script", "eval"), names)
        if value is not None:
            print(value)


def explain(error):
    print(FAILED)
    print("".join(traceback.format_exception_only(type(error), error)).strip()[:SHOWN_BYTES])


def show_tables(names):
    """Most failures come from a wrong belief about a table's columns."""
    pandas = sys.modules.get("pandas")
    tables = [(name, value) for name, value in names.items() if pandas and isinstance(value, pandas.DataFrame)]
    for name, table in tables[:MOST_SHOWN]:
        columns = [str(column) for column in table.columns]
        print(f"{name} has the columns {columns}"[:SHOWN_BYTES])
        for separator in "\t;|":
            if len(columns) == 1 and separator in columns[0]:
                print(f"Read that file with sep={separator!r}.")


def keep_figures():
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else []:
        if pyplot.figure(number).axes:
            pyplot.savefig(OUTPUTS / f"figure-{number}.png", bbox_inches="tight")


def describe(file):
    with file.open("rb") as content:
        head = content.read(SHOWN_BYTES)
    name = file.relative_to(OUTPUTS.parent)
    if not head:
        print(f"Saved {name}, but it is empty.")
    elif b"\0" in head:
        print(f"Saved {name}.")
    else:
        print(f"Saved {name}, which begins:\n{head.decode(errors='ignore').rstrip()}")


def main(source):
    warnings.simplefilter("ignore")
    before = stamps()

    def changed():
        return sorted(file for file, stamp in stamps().items() if before.get(file) != stamp)

    names = {"__name__": "__main__"}
    try:
        run(source, names)
    except SystemExit as leaving:
        if leaving.code:
            raise
    except Exception as error:
        explain(error)
        show_tables(names)
        sys.exit(1)
    if not any(file.suffix in (".png", ".jpg", ".svg", ".pdf") for file in changed()):
        keep_figures()
    for file in changed():
        if file.parent in FOLDERS:
            shutil.copyfile(file, OUTPUTS / file.name)
    saved = [file for file in changed() if OUTPUTS in file.parents]
    for file in saved[:MOST_SHOWN]:
        describe(file)
    if not saved:
        print("No file was saved. If the user asked for any, write another script that makes them all.")


main(unfenced(sys.argv[1]))
