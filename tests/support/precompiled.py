"""Builds a program's C as a library."""

import subprocess

import neatmp


def build_library(source, path, edit=lambda text: text):
    command = ["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=edit(neatmp.Scheduler(source=source).to_c()), text=True, check=True)
    return path
