"""Measure routelearn beside its peers, and print the table that the manual shows.

Usage: python benchmarks/run.py DATA PEER_PYTHON [networks] [classes] [twolink] [scaling] [reading]
       [whatif] [learning] [days] [fitting] [junctions] [orbits] [layers]

DATA holds the real networks, as for the tests. PEER_PYTHON has AequilibraE and pynamicalsys.
"""

import os
import platform
import subprocess
import sys
from importlib import import_module, metadata
from pathlib import Path

_PEER_VERSIONS = (
    "from importlib.metadata import version as v; "
    "print(f\"AequilibraE {v('aequilibrae')}, pynamicalsys {v('pynamicalsys')}\")"
)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    # Set before NumPy is imported, so that "one thread" holds for everybody's libraries too.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    data, peer_python, *chosen = Path(sys.argv[1]), *sys.argv[2:]
    inputs = {
        "networks": (data, peer_python),
        "classes": (data, peer_python),
        "twolink": (peer_python,),
        "scaling": (data,),
        "reading": (data,),
        "whatif": (data,),
        "learning": (data,),
        "days": (data,),
        "fitting": (data,),
        "junctions": (data,),
        "orbits": (data,),
        "layers": (),
    }
    print("| Work | Measured |\n|---|---|")
    for name in chosen or inputs:
        for work, measured in import_module(name).rows(*inputs[name]):
            print(f"| {work} | {measured} |", flush=True)
    ours = [f"{name} {metadata.version(name)}" for name in ("NumPy", "SciPy", "Numba")]
    peers = subprocess.check_output([peer_python, "-c", _PEER_VERSIONS], text=True).strip()
    print(f"\n{_processor()}, {os.cpu_count()} cores, {platform.system()}. ", end="")
    print(f"Python {platform.python_version()}, {', '.join(ours)}, {peers}.")


def _processor() -> str:
    from llvmlite import binding

    return f"{platform.machine()} ({binding.get_host_cpu_name()})"


if __name__ == "__main__":
    main()
