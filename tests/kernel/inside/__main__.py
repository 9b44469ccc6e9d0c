import importlib
import json
import sys
from pathlib import Path

if not Path("/dev/.control").exists():
    sys.exit("this changes the kernel's settings, so it runs only in the guest")
module, function, arguments = json.loads(Path("call.json").read_text())
result = getattr(importlib.import_module(f"inside.{module}"), function)(*arguments)
Path("result.json").write_text(json.dumps(result))
