"""Coverage-guided fuzzing of the trace, scenario and import readers. Start it with tests/fuzz/run."""

import argparse
import gc
import inspect
from pathlib import Path

import atheris
from support.readers import READERS


def instrument_readers() -> None:
    """One function at a time, because atheris's import hook misses the modules of an editable install."""
    for function in gc.get_objects():
        if inspect.isfunction(function) and str(function.__module__).startswith(("neatmp.", "tomllib.")):
            atheris.instrument_func(function)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=READERS)
    parser.add_argument("seconds", type=int)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    check, examples = READERS[arguments.target]
    corpus, scratch = arguments.folder / "corpus", arguments.folder / "scratch"
    for folder in (corpus, scratch):
        folder.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(examples):
        (corpus / f"example_{number}").write_text(example)

    def one_input(data: bytes) -> None:
        text = data.decode(errors="replace").replace("\r", "\n").replace("\0", "")  # as read_text would pass it on
        check(text, scratch)

    limits = [f"-max_total_time={arguments.seconds}", "-timeout=10", "-max_len=4096", "-verbosity=0"]
    report = [f"-artifact_prefix={arguments.folder}/", "-print_final_stats=1"]
    instrument_readers()
    atheris.Setup([__file__, str(corpus), *limits, *report], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
