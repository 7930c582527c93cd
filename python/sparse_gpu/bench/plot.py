"""The picture of a run: a panel for each op and element type, with a point for each case."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from sparse_gpu.bench.results import Case, Results


def draw(results: Results) -> Figure:
    groups = results.groups()
    figure = Figure(figsize=(10, 0.4 + 3.4 * len(groups)), dpi=120, layout="constrained")
    figure.suptitle(f"sparse-gpu on {results.gpu}")
    for index, (title, cases) in enumerate(groups.items(), start=1):
        _panel(figure.add_subplot(len(groups), 1, index), title, cases)
    return figure


def _panel(axes: Axes, title: str, cases: list[Case]) -> None:
    matrices = list(dict.fromkeys(case.matrix for case in cases))
    widths = list(dict.fromkeys(case.n for case in cases))
    for n, marker in zip(widths, cycle("os^Dv")):
        points = {
            matrices.index(case.matrix): speedup
            for case in cases
            if case.n == n and (speedup := case.speedup(case.tuned))
        }
        axes.plot(list(points), list(points.values()), marker, label=f"n = {n}")
    if widths != [None]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_ylim(min(0.7, axes.dataLim.ymin / 1.2), max(1.6, axes.dataLim.ymax * 1.2))
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(base=2, subs=(1, 1.5)))
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_xticks(range(len(matrices)), matrices, rotation=35, ha="right")
    axes.set(title=title, ylabel="speed-up over the best peer", xlim=(-0.5, len(matrices) - 0.5))
    axes.grid(alpha=0.3)
