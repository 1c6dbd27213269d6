"""The HTML report's section on the paper's experiments: tables, a heat map and bar charts."""

from html import escape

from pkgraph.evaluation.paper.results import CORRELATIONS_PART, PaperResults, ResultRow
from pkgraph.reports.paper_tables import (
    ABLATION_LABELS,
    SCHEDULE_LABELS,
    TASK_ORDER,
    TextTable,
    build_score_tables,
    format_metric_heading,
    select_variants,
)

STYLE = """<style>
#paper table { border-collapse: collapse; font-variant-numeric: tabular-nums }
#paper th, #paper td { padding: .2em .7em; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884 }
#paper th { white-space: normal }
#paper tr > :first-child { text-align: left }
#paper .wide { overflow-x: auto }
#paper svg { max-width: 100%; height: auto; font: 13px sans-serif; fill: currentColor }
</style>"""

# From the Okabe-Ito palette, which is distinguishable under every common color vision deficiency.
BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"
SERIES_COLORS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
MISSING_CELL_COLOR = "#888"
MISSING_CELL_OPACITY = 0.08
MIN_CELL_OPACITY = 0.05
CELL_OPACITY_RANGE = 0.6
ERROR_BAR_OPACITY = 0.7

# Lengths in pixels.
PLOT_LEFT = 180
LABEL_RIGHT = PLOT_LEFT - 8
TEXT_BASELINE_OFFSET = 4.5
GAP = 2
HEADER_CENTER = 12
HEADER_HEIGHT = 26
CELL_WIDTH = 92
CELL_HEIGHT = 40
MAX_BAR_WIDTH = 400
BAR_HEIGHT = 16
BAR_GROUP_GAP = 12
ERROR_BAR_HEIGHT = 2
SWATCH_SIZE = 12
LABEL_GAP = 6
VALUE_LABEL_WIDTH = 50


def render_paper_section(results: PaperResults | None) -> str:
    """Render the results of `evaluate --paper`.

    Args:
        results: The stored results, if there are any.

    Returns:
        An HTML `section` element, or an empty string if there are no result rows.
    """
    rows = results.rows if results else []
    if results is None or not rows:
        return ""
    elements = [
        "<h2>The paper's experiments</h2>",
        _render_paragraph(
            f"Measured by pkgraph evaluate --paper on {results.date}, after load {results.load_number}, with seed "
            f"{results.seed} and {results.product_count:,} products. Scores are percentages, with 95% intervals. "
            "PRG is the product relation graph."
        ),
        *(_render_paragraph(f"Left out {task}: {reason}.") for task, reason in results.skipped_tasks.items()),
        *(_render_table(table) for table in build_score_tables(rows)),
        _render_heat_map([row for row in rows if row.part == CORRELATIONS_PART]),
        _render_bar_chart(
            "Training schedules",
            "The PKG model with tasks drawn by their size, drawn evenly, and trained one at a time.",
            select_variants(rows, SCHEDULE_LABELS),
        ),
        _render_bar_chart(
            "Ablations",
            "The PKG model with one part removed or added, and as published, with ids alone and no decoder.",
            select_variants(rows, ABLATION_LABELS),
        ),
    ]
    content = "\n".join(element for element in elements if element)
    return f'<section id="paper">{STYLE}\n{content}\n</section>'


def _render_paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _render_table(table: TextTable) -> str:
    def render_row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = render_row(table.header, "th") + "".join(render_row(cells, "td") for cells in table.rows)
    return f'<h3>{escape(table.title)}</h3><div class="wide"><table>{rows}</table></div>'


def _render_figure(title: str, caption: str, width: int, height: int, shapes: list[str]) -> str:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    svg = f'<svg role="img" aria-label="{title}" {size}>{"".join(shapes)}</svg>'
    return f"<h3>{title}</h3>{_render_paragraph(caption)}{svg}"


def _render_label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + TEXT_BASELINE_OFFSET:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _render_rectangle(x: float, y: float, width: float, height: float, color: str, opacity: float = 1) -> str:
    size = f'width="{width:.1f}" height="{height:.0f}"'
    return f'<rect x="{x:.1f}" y="{y:.0f}" {size} fill="{color}" fill-opacity="{opacity:.2f}"/>'


def _render_heat_map(rows: list[ResultRow]) -> str:
    if not rows:
        return ""
    correlations = {(row.variant, row.task): row.value for row in rows}
    variants = sorted({row.variant for row in rows})
    tasks = sorted({row.task for row in rows})
    shapes = [
        _render_label(PLOT_LEFT + (index + 0.5) * CELL_WIDTH, HEADER_CENTER, task, "middle")
        for index, task in enumerate(tasks)
    ]
    for row_index, variant in enumerate(variants):
        y = HEADER_HEIGHT + row_index * CELL_HEIGHT
        shapes.append(_render_label(LABEL_RIGHT, y + CELL_HEIGHT / 2, variant, "end"))
        for column_index, task in enumerate(tasks):
            shapes.append(_render_cell(PLOT_LEFT + column_index * CELL_WIDTH, y, correlations.get((variant, task))))
    caption = (
        "While one task is trained, how the change in each other task's validation score correlates with the change in "
        f"its own, over {rows[0].questions} turns. Blue: they rise together. Orange: one gains as the other loses."
    )
    width = PLOT_LEFT + len(tasks) * CELL_WIDTH
    height = HEADER_HEIGHT + len(variants) * CELL_HEIGHT + GAP
    return _render_figure("Task correlations", caption, width, height, shapes)


def _render_cell(x: float, y: float, correlation: float | None) -> str:
    if correlation is None:
        color = MISSING_CELL_COLOR
        opacity = MISSING_CELL_OPACITY
        text = ""
    else:
        color = ORANGE if correlation < 0 else BLUE
        opacity = MIN_CELL_OPACITY + CELL_OPACITY_RANGE * abs(correlation)
        text = f"{correlation:.2f}"
    rectangle = _render_rectangle(x + GAP / 2, y + GAP / 2, CELL_WIDTH - GAP, CELL_HEIGHT - GAP, color, opacity)
    return rectangle + _render_label(x + CELL_WIDTH / 2, y + CELL_HEIGHT / 2, text, "middle")


def _render_bar_chart(title: str, caption: str, rows: list[ResultRow]) -> str:
    """Render one group of bars per task, each with its own scale, since scores differ tenfold between tasks."""
    if not rows:
        return ""
    colors = dict(zip(dict.fromkeys(row.variant for row in rows), SERIES_COLORS, strict=False))
    shapes = []
    y = 0
    for variant, color in colors.items():
        shapes.append(_render_rectangle(PLOT_LEFT, y + GAP, SWATCH_SIZE, SWATCH_SIZE, color))
        shapes.append(_render_label(PLOT_LEFT + SWATCH_SIZE + LABEL_GAP, y + BAR_HEIGHT / 2, variant))
        y += BAR_HEIGHT + GAP
    for task in TASK_ORDER:
        task_rows = [row for row in rows if row.task == task]
        if not task_rows:
            continue
        y += BAR_GROUP_GAP
        scale = MAX_BAR_WIDTH / max(row.value + (row.error or 0) for row in task_rows)
        group_center = y + len(task_rows) * BAR_HEIGHT / 2
        shapes.append(_render_label(LABEL_RIGHT, group_center, format_metric_heading(task_rows[0]), "end"))
        for row in task_rows:
            shapes.append(_render_bar(row, y, scale, colors[row.variant]))
            y += BAR_HEIGHT
    caption += " Each task has its own scale, from 0. The thin lines are 95% intervals."
    return _render_figure(title, caption, PLOT_LEFT + MAX_BAR_WIDTH + VALUE_LABEL_WIDTH, y + 2 * GAP, shapes)


def _render_bar(row: ResultRow, y: float, scale: float, color: str) -> str:
    """Render a bar, its error bar and its value."""
    error = row.error or 0
    lower = max(row.value - error, 0) * scale
    upper = (row.value + error) * scale
    height = BAR_HEIGHT - GAP
    error_bar_y = y + (height - ERROR_BAR_HEIGHT) / 2
    shapes = [
        _render_rectangle(PLOT_LEFT, y, row.value * scale, height, color),
        _render_rectangle(
            PLOT_LEFT + lower, error_bar_y, upper - lower, ERROR_BAR_HEIGHT, "currentColor", ERROR_BAR_OPACITY
        ),
        _render_label(PLOT_LEFT + upper + LABEL_GAP, y + height / 2, f"{100 * row.value:.1f}"),
    ]
    return "".join(shapes)
