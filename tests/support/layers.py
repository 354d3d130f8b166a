"""Checks that each folder of the library includes only those below it, and that a method's parts stay its own."""

import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(sys.argv[1])
LAYERS = ["core", "data", "backend", "nn", "encoder", "mask", "generator", "objective", "head", "model"]
LAYERS += ["io", "text", "live", "serve", "eval", "train", "methods", "compare", "service", "cli"]
POLICIES = LAYERS[4:9]
BACKEND_ONLY = re.compile(r"Eigen|pragma omp|omp_|thrust|cublas")

TEXTS = {path.relative_to(ROOT).as_posix(): path.read_text() for path in ROOT.rglob("*.hpp")}
INCLUDES = {name: re.findall(r'#include "cdib/(.+)"', text) for name, text in TEXTS.items()}
FORWARDERS = {name for name, text in TEXTS.items() if "// A released include path." in text}


def method_of(name: str) -> str | None:
    """The method whose folder holds this header."""
    parts = name.split("/")
    return parts[1] if parts[0] == "methods" and len(parts) > 2 else None


def layer_of(name: str) -> int:
    folder = name.split("/")[0]
    if folder in ("arrow.hpp", "cdib.hpp", "check.hpp", "train.hpp"):
        return LAYERS.index("methods")
    return LAYERS.index("core" if folder == "mpi.hpp" else folder.removesuffix(".hpp"))


@cache
def highest_layer(name: str) -> int:
    """A method's part lies as low as what it includes lets it, so that a policy may use it."""
    return max(map(highest_layer, INCLUDES[name]), default=0) if method_of(name) else layer_of(name)


def faults_of(name: str) -> list[str]:
    faults = []
    for other in INCLUDES[name]:
        owner = method_of(other)
        if other in FORWARDERS:
            faults.append(f"includes {other}, which is only there for released programs")
        elif highest_layer(other) > layer_of(name):
            faults.append(f"includes {other}, of a higher layer")
        elif owner and owner != method_of(name) and name != f"methods/{owner}.hpp":
            is_its_policy = name.split("/")[0] in POLICIES and name in INCLUDES[f"methods/{owner}.hpp"]
            if not is_its_policy:
                faults.append(f"includes {other}, a part of another method")
        elif other.startswith("methods/") and not owner and name.split("/")[0] in ("compare", "cli"):
            faults.append(f"includes {other}, though it should name no method")
    code = re.sub(r"//.*", "", TEXTS[name])
    if not name.startswith("backend/") and (found := BACKEND_ONLY.search(code)):
        faults.append(f"names {found.group()}, as only backend/ may")
    return faults


FAULTS = [f"{name} {fault}" for name in sorted(TEXTS.keys() - FORWARDERS) for fault in faults_of(name)]
sys.exit("\n".join(FAULTS) if FAULTS or not TEXTS else 0)
