"""Draws how many times as long as Pipewright each peer takes, by suite."""

from html import escape

COLOURS = {"duckdb": "#eedd88", "hyper": "#77aadd", "polars": "#44bb99", "datafusion": "#ee8866"}
LEFT, WIDTH, ROW = 110, 560, 17


def draw(suites):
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
    size = f'width="{LEFT + WIDTH + 50}" height="{y + 12}" font-family="sans-serif" font-size="13" fill="#1f2328"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
