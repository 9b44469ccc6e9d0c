import importlib
import traceback


def run_checks(module, names):
    checks = importlib.import_module(f"inside.{module}")
    failures = dict.fromkeys(names)
    for name in names:
        try:
            getattr(checks, name)()
        except Exception:
            failures[name] = traceback.format_exc()
    return failures
