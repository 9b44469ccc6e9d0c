"""Turns a genome and a pool of schedulers into one ProgMP program. `reference` evaluates it in floating point."""

from neatmp.translator.arithmetic import DoesNotFit
from neatmp.translator.emit import translate
from neatmp.translator.header import Header, genome_comment, load_model, read_header, read_model
from neatmp.translator.inputs import INPUTS
from neatmp.translator.model import (
    LAYOUTS,
    Model,
    TrainedOn,
    default_inputs,
    default_pool,
    make_model,
    original_model,
    start_genome,
)
from neatmp.translator.sensor import Input

__all__ = [
    "INPUTS",
    "LAYOUTS",
    "DoesNotFit",
    "Header",
    "Input",
    "Model",
    "TrainedOn",
    "default_inputs",
    "default_pool",
    "genome_comment",
    "load_model",
    "make_model",
    "original_model",
    "read_header",
    "read_model",
    "start_genome",
    "translate",
]
