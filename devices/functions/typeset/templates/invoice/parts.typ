// The pieces that main.typ arranges.
#import "/oakgall.typ": accent-or, params

#let accent = accent-or(rgb("1f4e5f"))
#let ink = luma(25)
#let grey = luma(95)
#let hairline = 0.4pt + luma(200)

#let (words, types, categories, means, units) = {
  let column = if params.language == "de" { 1 } else { 0 }
  let pick(entries, column) = entries.pairs().map(((key, both)) => (key, both.at(column))).to-dict()
  yaml("words.yaml").pairs().map(((name, entries)) => (name, pick(entries, column))).to-dict()
}

#let small = text.with(size: 7.5pt, fill: grey)
#let lines(..all) = all.pos().filter(it => it not in (none, "")).join("\n")
#let percent(number) = number + if params.language == "de" { "\u{a0}%" } else { "%" }
#let negated(amount) = {
  if amount.trim(regex("[0.,]")) == "" { amount } else if amount.starts-with("−") { amount.trim("−") } else { "−" + amount }
}

/// The label and value of each of the keys that the group has.
#let known(group, ..keys) = keys.pos().filter(key => key in group).map(key => (words.at(key), group.at(key)))

#let pairs(width, rows) = {
  let rows = rows.filter(((_, value)) => value != none)
  if rows == () { return }
  grid(
    columns: (width, 1fr),
    row-gutter: 0.6em,
    ..rows.map(((label, value)) => (text(fill: grey, label), value)).flatten(),
  )
}

#let period(group) = if "start" in group or "end" in group {
  group.at("start", default: "…") + " – " + group.at("end", default: "…")
}

#let contact(party) = ("contact", "phone", "email", "endpoint").map(key => party.at(key, default: none)).dedup()

#let identifiers(party, id: true) = (
  ..party
    .at("tax-ids", default: ())
    .filter(it => "id" in it)
    .map(it => (if it.at("scheme", default: "") in ("VAT", "VA") { words.vat-id } else { words.tax-id }, it.id)),
  ..known(party, "register"),
  ..if id { known(party, "id") },
).map(pair => pair.join(" "))

#let enclosure(it) = ("description", "id", "filename", "address").filter(key => key in it).map(key => it.at(key)).dedup().join(" · ")

#let adjustment(it) = {
  let charge = it.at("charge", default: false)
  let label = if charge { words.charge } else { words.allowance }
  let reason = it.at("reason", default: it.at("reason-code", default: none))
  if reason != none { label += ": " + reason }
  let basis = lines(if "percent" in it { percent(it.percent) }, if "base" in it { words.on + " " + it.base })
  if basis != none { label += " (" + basis.replace("\n", " ") + ")" }
  (label, if charge { it.amount } else { negated(it.amount) })
}

#let _references = ("id", "item", "buyer-item", "standard-item", "class", "origin", "order-line", "object", "account", "list-price", "price-discount")

#let _details(line) = {
  let references = ()
  for (key, value) in line { if key in _references { references.push(words.at(key) + " " + value.replace("\n", ", ")) } }
  if "start" in line or "end" in line { references.push(words.period + " " + period(line)) }
  for property in line.at("properties", default: ()) { references.push(property.values().join(": ")) }
  let details = ()
  if line.at("description", default: line.name) != line.name { details.push(line.description) }
  if "note" in line { details.push(line.note) }
  if references != () { details.push(references.join(" · ")) }
  for it in line.at("adjustments", default: ()) { details.push(adjustment(it).join(" ")) }
  details.join("\n")
}

#let _cells(line, depth: 0) = {
  let id = line.remove("position", default: "")
  let unit = line.at("unit", default: "")
  let details = _details(line)
  let per = line.at("per", default: "1")
  (
    id,
    "– " * depth + if details == none { line.at("name") } else { line.name + "\n" + small(details) },
    (line.at("quantity", default: "") + " " + units.at(unit, default: unit)).trim(),
    line.at("price", default: "") + if per != "1" { "\n" + small(words.per + " " + per) },
    if "rate" in line { percent(line.rate) } else { "" },
    // A part's amount is contained in that of its line.
    if depth == 0 { line.at("amount", default: "") } else { text(fill: grey, line.at("amount", default: "")) },
  )
  for part in line.at("parts", default: ()) { _cells(part, depth: depth + 1) }
}

#let line-table(all, currency) = {
  // Widths from the longest text: `auto` would lay every cell out twice.
  let width(key, least, most, extra: 0) = {
    let longest = calc.max(..all.map(line => line.at(key, default: "").len())) + extra
    calc.max(least, calc.min(most, longest * 1.8mm + 3mm))
  }
  let head(label) = text(size: 8pt, weight: "bold", fill: accent, label)
  table(
    columns: (width("position", 10mm, 22mm), 1fr, width("quantity", 18mm, 32mm, extra: 5), width("price", 21mm, 34mm), 14mm, width("amount", 24mm, 36mm)),
    align: (left, left, right, right, right, right),
    inset: (x: 1.5mm, y: 2mm),
    stroke: (rest: none, bottom: hairline),
    table.header(
      ..(words.position, words.description, words.quantity, words.price, words.vat, words.amount + " " + currency).map(head),
      table.hline(stroke: 0.9pt + accent),
    ),
    ..all.map(_cells).join(),
  )
}

#let totals(data, currency) = {
  let filled(key) = key in data and data.at(key).trim(regex("[0.,]")) != ""
  let taxes = data.at("taxes", default: ())
  let rows = ()
  if data.adjustments != () or filled("allowance-total") or filled("charge-total") {
    rows += known(data, "line-total")
    for it in data.adjustments {
      let (label, amount) = adjustment(it)
      rows.push((label + if "rate" in it { ", " + words.vat + " " + percent(it.rate) }, amount))
    }
    // A sum is worth a row unless it repeats a single one.
    let count(charge) = data.adjustments.filter(it => it.at("charge", default: false) == charge).len()
    if filled("allowance-total") and count(false) != 1 { rows.push((words.allowance-total, negated(data.allowance-total))) }
    if filled("charge-total") and count(true) != 1 { rows += known(data, "charge-total") }
  }
  rows += known(data, "net")
  for tax in taxes {
    let why = lines(
      categories.at(tax.at("category", default: ""), default: none),
      tax.at("reason", default: none),
      tax.at("reason-code", default: none),
    )
    let label = (words.vat, if "rate" in tax { percent(tax.rate) }, if "base" in tax { words.on + " " + tax.base })
    rows.push((
      label.filter(it => it != none).join(" ") + if why != none { "\n" + small(why.split("\n").dedup().join(" · ")) },
      tax.at("amount", default: ""),
    ))
  }
  let (own, foreign) = ((), ())
  for it in data.at("tax-totals", default: ()).filter(it => "amount" in it) {
    if it.at("currency", default: currency) == currency { own.push(it) } else { foreign.push(it) }
  }
  if taxes.len() != 1 { rows += own.map(it => (words.tax-total, it.amount)) }
  if data.at("gross", default: data.payable) != data.payable { rows += known(data, "gross") }
  if filled("prepaid") { rows.push((words.prepaid, negated(data.prepaid))) }
  if filled("rounding") { rows += known(data, "rounding") }
  for it in data.at("third-party", default: ()) {
    rows.push((lines(it.at("id", default: none), it.at("reason", default: none)), it.at("amount", default: "")))
  }
  let due(body) = grid.cell(fill: accent.lighten(90%), inset: (y: 2.6mm), text(size: 10.5pt, weight: "bold", fill: accent, body))
  block(above: 2.5mm, breakable: rows.len() > 20, width: 100%, inset: (left: 62mm), grid(
    columns: (1fr, calc.max(34mm, data.payable.len() * 2.3mm + 13mm)),
    align: (left, right),
    inset: (x: 1.5mm, y: 1.4mm),
    ..rows.flatten(),
    grid.cell(colspan: 2, inset: 0.6mm, none),
    due(if data.type in ("381", "261") { words.credited } else { words.payable }),
    due(data.payable + "\u{a0}" + currency),
    ..foreign.map(it => (small(words.tax-total), small(it.amount + " " + it.currency))).flatten(),
  ))
}

#let payment(data) = {
  let spaced(account) = if account.match(regex("^[A-Z]{2}\d\d[A-Z0-9]{11,30}$")) != none {
    ("IBAN", account.clusters().chunks(4).map(array.join).join(" "))
  } else { (words.iban, account) }
  let terms = lines(data.terms, ..data.discounts.map(it => {
    let base = if it.base == "" { "" } else { " " + words.on + " " + it.base }
    words.at(it.kind).replace("{percent}", percent(it.percent)).replace("{days}", it.days).replace("{base}", base)
  }))
  let rows = ()
  for it in data.at("payments", default: ()) {
    let code = it.at("code", default: "")
    let how = it.at("means", default: means.at(code, default: code))
    if how != "" and (words.method, how) not in rows { rows.push((words.method, how)) }
    rows += known(it, "holder")
    if "iban" in it { rows.push(spaced(it.iban)) }
    rows += known(it, "bic", "card", "card-holder", "debited")
  }
  if terms != none { par(terms) }
  pairs(33mm, rows + known(data, "mandate", "creditor", "remittance"))
}
