// MathML, as the article reader gives it, in Typst's math functions.

#let _variants = (
  normal: math.upright,
  italic: math.italic,
  bold: it => math.bold(math.upright(it)),
  bold-italic: math.bold,
  double-struck: math.bb,
  script: math.cal,
  fraktur: math.frak,
  sans-serif: math.sans,
  monospace: math.mono,
)

#let formula(node) = {
  if type(node) == str { return [#node] }
  let kind = node.k
  if kind == "symbol" { return [#symbol(node.c.first())] }
  if kind == "name" { return math.op(node.c.first()) }
  let parts = ()
  for child in node.c { parts.push(formula(child)) }
  if kind == "cells" { return parts }
  if kind == "table" {
    return math.mat(delim: none, ..parts.map(row => if type(row) == array { row } else { (row,) }))
  }
  let parts = parts.flatten()
  let row = parts.sum(default: [])
  if kind == "row" { row } else if kind == "fenced" { math.lr(row) } else if kind == "frac" {
    math.frac(..parts)
  } else if kind in ("scripts", "limits") {
    let base = if kind == "limits" { math.limits(parts.first()) } else { parts.first() }
    math.attach(base, ..node.slots.zip(parts.slice(1)).to-dict())
  } else if kind == "variant" {
    _variants.at(node.variant, default: it => it)(row)
  } else if kind == "stack" { math.vec(delim: none, ..parts) } else if kind == "root" {
    math.root(..parts.rev())
  } else if kind == "accent" { math.accent(row, node.mark) } else if kind == "space" { math.med } else {
    (sqrt: math.sqrt, overline: math.overline, underline: math.underline, phantom: hide).at(kind)(row)
  }
}
