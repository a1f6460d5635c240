"""Import every module, and count those whose library has called all its functions."""

import importlib
import sys
from pathlib import Path

folder = Path(__file__).with_name("modules")
sys.path.append(str(folder))
calls = [importlib.import_module(file.stem).CALLS for file in sorted(folder.glob("module_*.py"))]
sys.stdout.write(f"loaded {calls.count(64)} modules\n")
