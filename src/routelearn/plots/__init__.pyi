from .control import fit_figure as fit_figure
from .control import tolls_figure as tolls_figure
from .network import map_figure as map_figure
from .runs import run_figure as run_figure
from .style import save_figure as save_figure
from .sweeps import sweep_figure as sweep_figure
