"""Draws the benchmarks' charts."""

from html import escape

COLOURS = {"duckdb": "#eedd88", "hyper": "#77aadd", "polars": "#44bb99", "datafusion": "#ee8866"}
LEFT, WIDTH, ROW = 110, 560, 17


def draw(suites):
    """How many times as long as Pipewright each peer takes, by suite."""
    unit = WIDTH / max([1, *(ratio for ratios in suites.values() for ratio in ratios.values())])
    shapes, y = ['<text x="10" y="20">Time as a multiple of that of Pipewright (the line), geometric mean</text>'], 30
    for title, ratios in suites.items():
        shapes.append(f'<text x="10" y="{y + 18}" font-weight="bold">{escape(title)}</text>')
        top = y = y + 26
        for peer, ratio in ratios.items():
            shapes.append(f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{peer}</text>')
            shapes.append(f'<rect x="{LEFT}" y="{y + 1}" width="{ratio * unit:.0f}" height="{ROW - 2}" fill="{COLOURS[peer]}"/>')
            shapes.append(f'<text x="{LEFT + max(ratio, 1) * unit + 6:.0f}" y="{y + 12}">{ratio:.{1 + (ratio < 1)}f}</text>')
            y += ROW
        shapes.append(f'<path d="M{LEFT + unit:.0f} {top - 2} V{y + 2}" stroke="#1f2328" stroke-width="2"/>')
    return document(LEFT + WIDTH + 50, y + 12, shapes)


def curves(jobs, labels):
    """A panel for each job, with the seconds of each engine at each label. `None` is a failure."""
    width, height, top = 230, 170, 60
    shapes = ['<text x="10" y="20">Seconds by share of the needed memory: Pipewright in black, DuckDB in orange, until it fails</text>']
    for number, (job, engines) in enumerate(jobs.items()):
        left, most = 40 + number * width, max(seconds or 0 for times in engines.values() for seconds in times)
        xs = [left + position * (width - 60) / (len(labels) - 1) for position in range(len(labels))]
        shapes.append(f'<text x="{left}" y="{top - 12}" font-weight="bold">{escape(job)}</text>')
        shapes.append(f'<path d="M{left} {top} V{top + height} H{xs[-1]:.0f}" fill="none" stroke="#999"/>')
        shapes += [f'<text x="{left - 5}" y="{y + 4}" text-anchor="end">{seconds:.1f}</text>' for seconds, y in [(most, top), (0, top + height)]]
        shapes += [f'<text x="{x:.0f}" y="{top + height + 18}" text-anchor="middle">{label}</text>' for x, label in zip(xs, labels)]
        for times, colour in zip(engines.values(), ["#1f2328", "#dd7722"]):
            points = [(f"{x:.0f}", f"{top + height * (1 - seconds / most):.0f}") for x, seconds in zip(xs, times) if seconds]
            shapes.append(f'<polyline points="{" ".join(map(",".join, points))}" fill="none" stroke="{colour}" stroke-width="2"/>')
            shapes += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points]
    return document(len(jobs) * width + 10, top + height + 30, shapes)


def document(width, height, shapes):
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
