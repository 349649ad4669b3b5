// The sums below the table of lines.
#import "words.typ": *

#let _tax(tax) = {
  let scheme = tax.at("scheme", default: "VAT")
  let label = spaced(
    if scheme == "VAT" { words.vat } else { words.tax + " (" + scheme + ")" },
    if "rate" in tax { percent(tax.rate) },
    if "base" in tax { words.on + " " + tax.base },
  )
  let why = lines(
    if tax.at("category", default: "S") != "S" { category(tax) },
    tax.at("reason", default: none),
    tax.at("reason-code", default: none),
    ..known(tax, "tax-date").map(it => it.join(" ")),
    tax-date-rule(tax),
    ..other(tax),
  )
  (label, tax.at("amount", default: ""), ..if why != none { (why.split("\n").dedup().join(" · "),) })
}

/// A sum gets a row unless it is zero, or repeats the only amount that it sums up.
#let _is-news(sum, amounts) = sum != none and not is-zero(sum) and amounts != (sum,)

#let _adjustments(data) = {
  let amounts(charge) = data
    .adjustments
    .filter(it => it.at("charge", default: false) == charge)
    .map(it => it.at("amount", default: none))
  let rows = data.adjustments.map(adjustment)
  if _is-news(data.at("allowance-total", default: none), amounts(false)) {
    rows.push((words.allowance-total, negated(data.allowance-total)))
  }
  if _is-news(data.at("charge-total", default: none), amounts(true)) { rows += known(data, "charge-total") }
  rows
}

#let totals(data, currency) = {
  let filled(key) = key in data and not is-zero(data.at(key))
  let taxes = data.at("taxes", default: ())
  let rows = _adjustments(data)
  if rows != () or data.at("line-total", default: none) != data.at("net", default: none) {
    rows = known(data, "line-total") + rows
  }
  rows += known(data, "net") + taxes.map(_tax)
  let foreign = ()
  for it in data.at("tax-totals", default: ()).filter(it => "amount" in it) {
    if it.at("currency", default: currency) != currency {
      foreign.push(it)
    } else if taxes.map(tax => tax.at("amount", default: none)) != (it.amount,) {
      rows.push((words.tax-total, it.amount))
    }
  }
  if data.at("gross", default: data.payable) != data.payable { rows += known(data, "gross") }
  if filled("prepaid") { rows.push((words.prepaid, negated(data.prepaid))) }
  if filled("rounding") { rows += known(data, "rounding") }
  for it in data.at("third-party", default: ()) {
    rows.push((lines(it.at("id", default: none), it.at("reason", default: none)), it.at("amount", default: "")))
  }
  let notes = foreign.map(it => (words.tax-total, it.amount + " " + it.currency))
  if data.at("tax-currency", default: currency) not in (currency, ..foreign.map(it => it.currency)) {
    notes += known(data, "tax-currency")
  }
  let row(label, amount, ..why) = {
    label + h(1fr) + "\u{a0}" + amount
    for it in why.pos() { linebreak() + small(it) }
  }
  let long = rows.len() > 20 or is-tall(rows)
  block(above: 4mm, breakable: long, width: 100%, inset: (left: 63.5mm, right: 1.5mm), {
    set par(spacing: 2.8mm)
    for it in rows { par(row(..it)) }
    block(width: 100%, spacing: 2.8mm, fill: accent.lighten(90%), outset: (x: 1.5mm), inset: (y: 2.6mm), {
      set text(size: 10.5pt, weight: "bold", fill: accent)
      row(if data.credit { words.credited } else { words.payable }, data.payable + "\u{a0}" + currency)
    })
    for it in notes { par(small(row(..it))) }
  })
}
