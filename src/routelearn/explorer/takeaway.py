"""What a lecturer can take away from a view: its numbers, and the Python that gives them."""

from bokeh.models import Button, Column, ColumnDataSource, CustomJS

from routelearn.explorer.parts import note, words

_DOWNLOAD = """
const rows = Array.from(source.data.x, (day, n) => `${day},${source.data.y[n]}\\n`)
const link = document.createElement("a")
link.href = URL.createObjectURL(new Blob([`day,${name}\\n`, ...rows], {type: "text/csv"}))
link.download = `${name}.csv`
link.click()
"""


class Takeaway:
    """A button for the days in `source`, whose figure has that `name`, and room for a program."""

    def __init__(self, source: ColumnDataSource, name: str) -> None:
        button = Button(label=f"Download each day's {name}")
        button.js_on_click(CustomJS(args={"source": source, "name": name}, code=_DOWNLOAD))
        self._program = words(f"{name}-program")
        self._program.styles |= {"font-family": "monospace"}
        hint = note("The arrow below a plot saves its picture. This Python gives the same numbers:")
        self.layout = Column(children=[button, hint, self._program], sizing_mode="stretch_width")

    def show(self, *lines: str) -> None:
        """Show that program, or without `lines` none."""
        self._program.text = "\n".join(["import routelearn as rl", *lines] if lines else [])
