// Lays out MathML, as the article reader gives it, with Typst's math functions.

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

#let _pairs = (frac: math.frac, stack: math.vec.with(delim: none), root: (base, index) => math.root(index, base))

#let _wrappers = (
  row: it => it,
  fenced: math.lr,
  space: _ => math.med,
  wide: _ => math.quad,
  sqrt: math.sqrt,
  overline: math.overline,
  underline: math.underline,
  overbrace: math.overbrace,
  underbrace: math.underbrace,
  phantom: hide,
)

#let formula(node) = {
  if type(node) == str { return [#node] }
  let kind = node.k
  if kind == "symbol" { return [#symbol(node.c.first())] }
  if kind == "name" { return math.op(node.c.first(), limits: node.c.first() in ("lim", "max", "min", "sup", "inf")) }
  if kind == "table" { return math.mat(delim: none, ..node.rows.map(row => row.map(formula))) }
  let parts = node.c.map(formula)
  if kind in _wrappers {
    _wrappers.at(kind)(parts.sum(default: []))
  } else if kind in ("scripts", "limits") {
    let base = if kind == "limits" { math.limits(parts.first()) } else { parts.first() }
    math.attach(base, ..node.slots.zip(parts.slice(1)).to-dict())
  } else if kind == "variant" {
    _variants.at(node.variant, default: it => it)(parts.sum(default: []))
  } else if kind == "accent" {
    math.accent(parts.sum(default: []), node.mark)
  } else {
    _pairs.at(kind)(..parts)
  }
}
