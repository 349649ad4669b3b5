"""`oakgall demo`."""

from importlib.resources import files
from pathlib import Path

import typer

from . import show
from .connection import cluster
from .exit_codes import exit_code
from .folders import save_results
from .options import Output

app = typer.Typer()

_STEPS = (
    ("Typeset an invoice from UBL", "typeset", {"filename": "invoice.pdf"}),
    ("Render its first page", "render", {"pages": "1", "dpi": "300", "format": "png", "filename": "invoice.png"}),
    ("Recognise that image", "ocr", {"filename": "invoice-searchable.pdf"}),
)


@app.command()
def demo(output: Output = Path("oakgall-demo")) -> None:
    """Typeset an invoice, render it and OCR that image, on a temporary, embedded cluster."""
    file = Path(str(files("oakgall.devices") / "formats/templates/shipped/invoice/sample.xml"))
    with cluster(url=None) as client:
        for title, flow, params in _STEPS:
            typer.secho(f"\n{title}", bold=True)
            with show.progress_bar() as report:
                job = client.run(flow, [file], params, on_progress=report)
                saved = save_results(client, job, output, report)
            show.print_stages(job)
            show.print_findings_and_errors(job)
            if code := exit_code([job]):
                raise typer.Exit(code)
            [file] = saved
            print(f"→ {file.resolve()}")
