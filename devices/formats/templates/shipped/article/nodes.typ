// Lays out each kind of node that the article reader gives.
#import "/oakgall-params.typ": accent-or, params, picture, placeholder, sans
#import "formulas.typ": formula

#let accent = accent-or(rgb("1f4e5f"))
#let grey = luma(90)
#let chinese = params.language == "zh"
#let all-words = yaml("words.yaml")
#let words-for(language) = {
  let traditional = language == "zh" and params.region in ("TW", "HK")
  all-words.en + all-words.at(if traditional { "zh-Hant" } else { language }, default: (:))
}
#let words = words-for(params.language)

/// Small type with no indent, for captions, notes and references.
#let minor(size: 8.5pt, body) = {
  set text(size: size)
  set par(first-line-indent: 0pt, leading: if chinese { 0.75em } else { 0.55em }, spacing: 0.8em)
  body
}

#let _kind(node) = if type(node) == str { "text" } else { node.k }

/// Shrinks what is too wide or too tall for its place.
#let _fitted(body, most-height: 150mm) = layout(room => {
  let size = measure(body)
  let factor = calc.min(1, room.width / calc.max(size.width, 1pt), most-height / calc.max(size.height, 1pt))
  align(center, if factor == 1 { body } else { scale(factor * 100%, reflow: true, box(width: size.width, body)) })
})

#let _graphic(node) = block(width: 100%, sticky: true, if node.asset == none {
  placeholder(words.missing + "\n" + node.file, height: 24mm)
} else {
  _fitted(picture(node.asset, alt: node.alt))
})

#let _equation(node, style: it => it) = math.equation(alt: node.alt + " ", style(formula(node.c.first())))

#let _upright-characters = 125 // What fits across the page in a table's smallest type.

#let _table(node, render) = layout(room => {
  // Each column gets the width of its longest word. The remaining width is divided by how much more text each has.
  let (least, most) = (node.least.sum(), node.most.sum())
  let size = calc.min(8pt, room.width / least / 0.58)
  let spare = calc.max(0, room.width / (size * 0.58) - least) / calc.max(most - least, 1)
  let widths = node.least.zip(node.most).map(((low, high)) => (low + calc.min(spare, 1) * (high - low)) * 1fr)
  let cell(it) = table.cell(
    ..it.at,
    align: (center: center, right: right, char: right).at(it.align, default: left),
    if it.head { strong(render(it.c)) } else { render(it.c) },
  )
  let head-rows = node.head-rows
  let head = node.cells.filter(it => it.at.y < head-rows)
  set text(font: sans, size: size, hyphenate: true)
  set par(justify: false, first-line-indent: 0pt, leading: 0.5em, spacing: 0.7em)
  block(stroke: (y: 0.8pt + accent), table(
    columns: widths,
    inset: (x: 0.5em, y: 0.55em),
    stroke: (_, y) => if y > 0 { (top: if y == head-rows { 0.5pt + accent } else { 0.3pt + luma(215) }) },
    ..if head != () { (table.header(..head.map(cell)),) },
    ..node.cells.slice(head.len()).map(cell),
  ))
})

#let _figure(node, render, top) = {
  let lead = (text(fill: accent, render(node.c)), render(node.title)).join(" ")
  let caption = if node.c + node.title + node.caption != () {
    minor(size: 8pt, text(font: sans, {
      if node.c + node.title != () {
        set par(justify: false)
        block(sticky: node.caption != (), below: 0.7em, strong(lead))
      }
      render(node.caption)
    }))
  }
  let notes = if node.notes != () { minor(size: 7pt, block(text(font: sans, fill: grey, render(node.notes)))) }
  let whole = block(width: 100%, above: 1.6em, below: 1.6em, {
    set block(spacing: 0.9em)
    if node.of == "fig" { render(node.body) + caption } else { block(sticky: true, caption) + render(node.body) }
    notes
  })
  let tables = node.body.filter(it => _kind(it) == "table")
  let pictured = node.body.map(_kind) == ("graphic",) and node.body.first().asset != none
  if top and tables.any(it => it.least.sum() > _upright-characters) {
    page(flipped: true, whole)
  } else if top and pictured and json.encode(node.caption).len() < 2000 {
    // A picture floats, so that it leaves no gap at the foot of a page.
    place(bottom, float: true, clearance: 1.6em, whole)
  } else { whole }
}

#let _list(node, render) = {
  set par(first-line-indent: 0pt)
  let items = node.items.map(render)
  let patterns = (order: "1.", alpha-lower: "a.", alpha-upper: "A.", roman-lower: "i.", roman-upper: "I.")
  let layout = (indent: 1em, tight: false, spacing: if chinese { 0.95em } else { 0.7em })
  block(spacing: 1.1em, if node.labels.any(it => it != ()) {
    enum(..layout, numbering: number => render(node.labels.at(number - 1)), ..items)
  } else if node.style in patterns { enum(..layout, numbering: patterns.at(node.style), ..items) } else {
    list(..layout, marker: if node.style == "simple" { [] } else { ([•], [–]) }, ..items)
  })
}

#let _entry(label, body) = minor(block(spacing: 0.85em, {
  set par(justify: false)
  if label == none {
    set par(hanging-indent: 1.5em)
    body + parbreak()
  } else { grid(columns: (auto, 1fr), column-gutter: 0.6em, box(label + h(0pt)), body) }
}))

#let _styles = (
  italic: emph,
  bold: strong,
  sup: super,
  sub: sub,
  sc: smallcaps,
  underline: underline,
  overline: overline,
  strike: strike,
  monospace: text.with(font: "DejaVu Sans Mono", size: 0.85em),
  quote: body => quote(block: true, minor(size: 0.95em, body)),
  line: body => body + linebreak(),
  note: body => minor(size: 7.5pt, block(spacing: 0.9em, text(font: sans, fill: grey, body))),
  subtitle: body => block(sticky: true, text(font: sans, weight: "bold", size: 0.95em, fill: accent, body)),
  box: body => block(width: 100%, fill: accent.lighten(94%), inset: 3.5mm, spacing: 1.4em, minor(size: 9pt, body)),
)

#let _heading(node, render, words) = {
  let untitled = node.c.all(it => _kind(it) == "anchor")
  let default = words.at(node.default.replace("trans-", ""), default: "")
  heading(level: node.level, render(node.c) + if untitled { default })
}

#let _formula(node, render) = {
  let body = for it in node.body {
    if _kind(it) == "math" { _equation(it, style: math.display) } else { render((it,)) }
  }
  set par(first-line-indent: 0pt)
  show math.equation: set text(top-edge: "bounds", bottom-edge: "bounds")
  block(spacing: 1.2em, grid(columns: (1fr, auto), column-gutter: 1em, align: horizon, _fitted[#body], render(node.c)))
}

#let _definition(node, render) = {
  set par(first-line-indent: 0pt)
  block(spacing: 0.9em, grid(columns: (28mm, 1fr), column-gutter: 1em, strong[#render(node.term)], render(node.c)))
}

#let _icon(node) = if node.asset == none { highlight(fill: luma(235), "[" + node.file + "]") } else {
  box(baseline: 15%, picture(node.asset, alt: node.alt, height: 1.1em))
}

#let _leaves = (
  anchor: node => [#metadata(none)#label(node.name)],
  "break": _ => linebreak(),
  code: node => raw(block: true, node.c.last()),
  graphic: _graphic,
  icon: _icon,
  math: _equation,
)

// These contain further nodes. They take `render` as an argument, because it is defined after them.
#let _branches = (
  definition: _definition,
  footnote: (node, render) => footnote(numbering: _ => node.mark, [#render(node.c)]),
  formula: _formula,
  link: (node, render) => link(node.to, [#render(node.c)]),
  list: _list,
  ref: (node, render) => _entry(render(node.label), render(node.c)),
  table: _table,
  xref: (node, render) => if node.to == none { render(node.c) } else { link(label(node.to), [#render(node.c)]) },
)

/// `top` says that the nodes are directly on the page, where they may float or get a landscape page.
#let render(nodes, top: false, words: words) = for node in nodes {
  if type(node) == str {
    [#node]
  } else if node.k == "p" {
    parbreak() + render(node.c, top: top) + parbreak()
  } else if node.k in _styles {
    _styles.at(node.k)([#render(node.c)])
  } else if node.k in _leaves {
    _leaves.at(node.k)(node)
  } else if node.k == "heading" {
    _heading(node, render, words)
  } else if node.k == "figure" {
    _figure(node, render, top)
  } else {
    _branches.at(node.k)(node, render)
  }
}
