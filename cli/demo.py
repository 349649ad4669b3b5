"""`oakgall demo`."""

from importlib.resources import files
from pathlib import Path

import typer

from .run import Output, cluster, save

app = typer.Typer()

_STEPS = (
    ("Typeset an invoice from UBL", "typeset", {"filename": "invoice.pdf"}),
    ("Render its first page", "render", {"pages": "1", "dpi": "300", "format": "png", "filename": "invoice.png"}),
    ("Recognise that image", "ocr", {"filename": "invoice-searchable.pdf"}),
)


@app.command()
def demo(output: Output = Path("oakgall-demo")) -> None:
    """Typeset an invoice, render it and OCR that image, on an embedded cluster."""
    from . import show

    file = Path(str(files("oakgall.devices") / "functions/typeset/templates/invoice/sample.xml"))
    with cluster(None) as client:
        for title, flow, params in _STEPS:
            show.out.print(f"\n{title}", style="bold")
            with show.progress_bar() as on_progress:
                job = client.run(flow, [file], params, on_progress=on_progress)
            show.print_stages(job)
            show.print_remarks(job)
            if job.state != "succeeded":
                raise typer.Exit(1)
            [file] = save(client, job, output)
            print(f"→ {file.resolve()}")
