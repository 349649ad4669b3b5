// Lays out text, tables, cards and notices. All content arrives as JSON strings, so it is never read as markup.
#let section = json(bytes(sys.inputs.section))
#let faces(..first) = (..first.pos(), "Noto Sans CJK " + section.cjk)
#set document(date: none)
#set page(width: section.at("width", default: 595.28) * 1pt, height: section.at("height", default: 841.89) * 1pt, margin: 48pt)
#set page(margin: section.margins.pairs().map(((side, length)) => (side, length * 1pt)).to-dict()) if "margins" in section
#set text(font: faces("DejaVu Sans"), size: 8pt, ligatures: false, cjk-latin-spacing: none, overhang: false)
#set par(linebreaks: "simple")

// A text may come as a list of pieces, between which a line may break although there is no space.
#let breakable(pieces) = if type(pieces) == str { pieces } else { pieces.map(text).join(box()) }

#if section.kind == "text" {
  set text(font: faces("DejaVu Sans Mono"), size: 9pt, top-edge: 0.8em, bottom-edge: -0.2em)
  set par(leading: 0.25em, spacing: 0.25em)
  set text(costs: (widow: 0%, orphan: 0%))
  for line in section.lines { if line == none { pagebreak(weak: true) } else { par(breakable(line)) } }
} else if section.kind == "table" {
  for line in section.titles { par(strong(breakable(line))) }
  table(
    columns: section.columns.map(width => width * 1pt),
    align: section.numeric.map(numeric => if numeric { right } else { left }),
    inset: 4pt,
    stroke: 0.4pt + luma(170),
    ..if section.header != () { (table.header(..section.header.map(cell => table.cell(fill: luma(235), breakable(cell)))),) },
    ..section.cells.map(breakable),
  )
} else if section.kind == "cards" {
  set text(size: 9.5pt)
  for row in section.rows {
    if "title" in row {
      let title = text(size: 12pt, weight: "bold", breakable(row.title))
      block(width: 100%, above: 24pt, below: 10pt, inset: (bottom: 6pt), stroke: (bottom: luma(130)), sticky: true, title)
    } else if "photo" in row {
      pad(left: 128pt, image(bytes(row.photo), width: 90pt, height: 90pt, fit: "contain"))
    } else {
      let cells = (strong(breakable(row.label)), breakable(row.value))
      block(spacing: 6.5pt, grid(columns: (120pt, 1fr), column-gutter: 8pt, ..cells))
    }
  }
} else {
  set text(size: 10pt)
  block(width: 100%, inset: 16pt, stroke: 0.8pt + luma(120), {
    par(text(size: 14pt, weight: "bold")[This part could not be converted])
    for line in section.lines { par(breakable(line)) }
  })
}
