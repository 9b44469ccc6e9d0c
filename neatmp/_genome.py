"""Reading genome, population and parameter files."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from neatmp._errors import InputError
from neatmp._files import locate, read_text
from neatmp._neat import FormatError, Gene, Genome, Params

MAX_PARAMS_BYTES = 1 << 20

T = TypeVar("T")


def load_genome(spec: str | Path, base: Path = Path()) -> Genome:
    """The genome in a file, or a shipped one."""
    path = locate("genome", str(spec), base)
    return _parse(Genome.from_text, read_text(path), path)


def load_genomes(spec: str | Path, base: Path = Path()) -> list[Genome]:
    """Every genome in a genome or population file."""
    path = locate("genome", str(spec), base)
    return _parse(Genome.all_from_text, read_text(path), path)


def load_params(spec: str | Path, base: Path = Path()) -> Params:
    """The NEAT parameters in a `.ne` file, or a shipped set."""
    path = locate("parameter file", str(spec), base)
    return _parse(Params.from_text, read_text(path, MAX_PARAMS_BYTES), path)


def with_weights(genome: Genome, weights: Iterable[float]) -> Genome:
    """The same structure, with a weight for each gene."""
    genes = [
        Gene(gene.source, gene.target, weight, gene.recurrent, gene.enabled, gene.innovation)
        for gene, weight in zip(genome.genes, weights, strict=True)
    ]
    return Genome(genome.nodes, genes)


def ignored_params(params: Params, file: str | Path) -> str | None:
    """A warning about the file's lines that have no effect, if it has any."""
    names = ascii(params.ignored[:10])[1:-1]
    return f"{file}: these are not neatmp's parameters, and are ignored: {names}" if names else None


def _parse(reader: Callable[[str], T], text: str, path: Path) -> T:
    try:
        return reader(text)
    except FormatError as error:
        cause, fix, line = error.args
        raise InputError(cause, fix, path, line) from None
