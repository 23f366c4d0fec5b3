"""report.html: one file, with its script and styles inside."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from liftplan.report import budget, decision, drivers, responses, rules, trust
from liftplan.report.content import Chart, Section, Slider
from liftplan.report.voice import Voice
from scenarios.explain.findings import Findings
from scenarios.planning.summary import json_values

_ASSETS = Path(__file__).parent / "assets"


def sections(findings: Findings, voice: Voice) -> list[Section]:
    parts = budget, rules, responses, drivers, trust
    return [decision.section(voice), *(s for part in parts for s in part.sections(findings, voice))]


def render(content: Sequence[Section]) -> bytes:
    blocks = [block for section in content for block in section.blocks]
    data = {
        "charts": {b.name: [*map(vars, b.views)] for b in blocks if isinstance(b, Chart)},
        "sliders": {b.chart: json_values(b.stops) for b in blocks if isinstance(b, Slider)},
    }
    top = _template().render(sections=content, data=data).encode()
    # Scripts come last, so that the decision shows before five megabytes are parsed.
    scripts = (b"<script>\n%s\n</script>\n" % path.read_bytes() for path in _scripts())
    return b"".join([top, *scripts, b"</body>\n</html>\n"])


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def _scripts() -> tuple[Path, Path]:
    """plotly's own bundle is found without importing plotly."""
    plotly = find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    return Path(plotly.origin).parent / "package_data" / "plotly.min.js", _ASSETS / "report.js"
