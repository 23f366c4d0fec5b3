"""A result's summary for a notebook: plain HTML with no script, in the notebook's own colours."""

from html import escape

from liftplan.report.decision import cautions, headline, status, tiles
from liftplan.report.voice import Voice, percent


def summary_html(voice: Voice) -> str:
    summary, verdict = voice.summary, status(voice)
    parts = [
        f"<h3>{escape(headline(voice))}</h3>",
        f"<p><b>{escape(verdict.title)}.</b> {escape(' '.join(verdict.items))}</p>",
    ]
    if voice.contacts:
        figures = [[tile.title, tile.value, tile.range] for tile in tiles(voice).tiles]
        mix = [
            [label, f"{count:,}", percent(count / summary["customers"])]
            for label, count in summary["offers"].items()
        ]
        parts += [
            _table(["", "Expected", "95% range"], figures),
            _table(["Offer", "Customers", "Share"], mix),
            f"<p>{escape(summary['targeting']['verdict'])}</p>",
        ]
    parts += [f"<p>Warning: {escape(caution)}</p>" for caution in cautions(voice)]
    # These classes keep a notebook from typesetting whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(header: list[str], rows: list[list[str]]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"
