// The pieces that main.typ arranges.
#import "/oakgall-params.typ": accent-or, params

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
#let _zeros = regex("[0.,]")
#let is-zero(amount) = amount.trim(_zeros) == ""
#let negated(amount) = if is-zero(amount) or amount.starts-with("−") { amount.trim("−") } else { "−" + amount }

/// The label and value of each of the keys that the group has.
#let known(group, ..keys) = keys.pos().filter(key => key in group).map(key => (words.at(key), group.at(key)))

#let pairs(width, rows) = {
  set par(spacing: 0.6em, hanging-indent: width)
  for (label, value) in rows { if value != none { par(box(width: width, text(fill: grey, label)) + value) } }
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

#let enclosure(it) = {
  ("description", "id", "filename", "address").filter(key => key in it).map(key => it.at(key)).dedup().join(" · ")
}

#let adjustment(it) = {
  let charge = it.at("charge", default: false)
  let label = if charge { words.charge } else { words.allowance }
  let reason = it.at("reason", default: it.at("reason-code", default: none))
  if reason != none { label += ": " + reason }
  let basis = lines(if "percent" in it { percent(it.percent) }, if "base" in it { words.on + " " + it.base })
  if basis != none { label += " (" + basis.replace("\n", " ") + ")" }
  (label, if charge { it.amount } else { negated(it.amount) })
}

#let _blank = (position: "", name: "", description: "", quantity: "", unit: "", price: "", rate: "", amount: "")
#let _references = (
  "id", "item", "buyer-item", "standard-item", "class", "origin", "order-line", "object", "account", "list-price",
  "price-discount",
)

#let _details(line) = {
  let references = known(line, .._references).map(((label, value)) => label + " " + value.replace("\n", ", "))
  if line.at("per", default: "1") != "1" {
    references.push((words.price, words.per, line.per, units.at(line.unit, default: line.unit)).join(" ").trim())
  }
  if "start" in line or "end" in line { references.push(words.period + " " + period(line)) }
  for property in line.at("properties", default: ()) { references.push(property.values().join(": ")) }
  let adjustments = line.at("adjustments", default: ()).map(it => adjustment(it).join(" "))
  lines(line.at("note", default: none), references.join(" · "), ..adjustments)
}

/// Six cells for each line, and for each of its parts.
#let _rows(all, indent: "") = for line in all {
  let line = _blank + line
  let details = if line.description not in ("", line.name) { line.description }
  if line.len() > _blank.len() { details = lines(details, _details(line)) }
  let row = (
    line.position,
    if details == none { indent + line.name } else { indent + line.name + "\n" + small(details) },
    (line.quantity + " " + units.at(line.unit, default: line.unit)).trim(),
    line.price,
    if line.rate == "" { "" } else { percent(line.rate) },
    // A part's amount is contained in that of its line.
    if indent == "" { line.amount } else { "(" + line.amount + ")" },
  )
  (row,)
  if "parts" in line { _rows(line.parts, indent: indent + "– ") }
}

/// The table of lines, and the page header that repeats its head.
#let line-table(all, currency) = {
  let rows = _rows(all)
  // From the longest text, so that only the description ever needs a second line.
  let columns = array.zip(..rows, ..rows.slice(0, 1))
  let width(column, least) = calc.max(least, calc.max(..columns.at(column).map(str.len)) * 1.75mm + 4mm)
  let (position, quantity, price) = (width(0, 10mm), width(2, 18mm), width(3, 21mm))
  let (rate, amount) = (width(4, 14mm), width(5, 25mm))
  let head = (words.position, words.description, words.quantity, words.price, words.vat, words.amount + " " + currency)
  head = head.map(label => text(size: 8pt, weight: "bold", fill: accent, label))
  if params.format == "pdfua-1" {
    return (none, table(
      columns: (position, 1fr, quantity, price, rate, amount),
      align: (left, left, right, right, right, right),
      inset: (x: 1.5mm, y: 2mm),
      stroke: (rest: none, bottom: hairline),
      table.header(..head, table.hline(stroke: 0.9pt + accent)),
      ..rows.flatten(),
    ))
  }
  // A table lays out each cell twice. Blocks look the same in half the time, and lack only the tags of PDF/UA.
  let long = calc.max(..all.map(json.encode).map(str.len)) > 2000
  let figures = quantity + price + rate + amount
  let row(cells, stroke: hairline) = block(
    width: 100%,
    spacing: 0pt,
    inset: (left: position + 1.5mm, right: figures + 1.5mm, y: 2mm),
    stroke: (bottom: stroke),
    breakable: long,
    {
      place(top, dx: -position, cells.at(0))
      [#cells.at(1)]
      place(top + right, dx: quantity, cells.at(2))
      place(top + right, dx: quantity + price, cells.at(3))
      place(top + right, dx: figures - amount, cells.at(4))
      place(top + right, dx: figures, cells.at(5))
    },
  )
  let head = row(head, stroke: 0.9pt + accent)
  // On the first page nothing is asked, so that an invoice of one page is laid out once.
  let again = context if here().page() > 1 {
    let ends = query(<end-of-table>).map(end => end.location().page())
    if ends != () and ends.first() < here().page() and here().page() <= ends.last() { head }
  }
  let end = [#metadata(none)<end-of-table>]
  (again, block(sticky: true, below: 0pt, head + end) + rows.map(row).join() + end)
}

#let totals(data, currency) = {
  let filled(key) = key in data and not is-zero(data.at(key))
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
    if filled("allowance-total") and count(false) != 1 {
      rows.push((words.allowance-total, negated(data.allowance-total)))
    }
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
      label.filter(it => it != none).join(" "),
      tax.at("amount", default: ""),
      ..if why != none { (why.split("\n").dedup().join(" · "),) },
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
  let row(label, amount, ..why) = {
    label + h(1fr) + "\u{a0}" + amount
    for it in why.pos() { linebreak() + small(it) }
  }
  block(above: 4mm, breakable: rows.len() > 20, width: 100%, inset: (left: 63.5mm, right: 1.5mm), {
    set par(spacing: 2.8mm)
    for it in rows { par(row(..it)) }
    block(width: 100%, spacing: 2.8mm, fill: accent.lighten(90%), outset: (x: 1.5mm), inset: (y: 2.6mm), {
      set text(size: 10.5pt, weight: "bold", fill: accent)
      row(if data.type in ("381", "261") { words.credited } else { words.payable }, data.payable + "\u{a0}" + currency)
    })
    for it in foreign { par(small(row(words.tax-total, it.amount + " " + it.currency))) }
  })
}

#let _iban = regex("^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$")

#let payment(data) = {
  let spaced(account) = if _iban in account {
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
