// The sums below the table of lines.
#import "words.typ": *

#let _filled(data, key) = key in data and not is-zero(data.at(key))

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

/// Lists the allowances or the charges. Their sum is a note below them, so that the column of amounts adds up.
#let _adjustments(data, charge: false) = {
  let rows = data.adjustments.filter(it => it.at("charge", default: false) == charge).map(adjustment)
  let key = if charge { "charge-total" } else { "allowance-total" }
  if not _filled(data, key) { return rows }
  let sum = (words.at(key), if charge { data.at(key) } else { negated(data.at(key)) })
  if rows == () { return (sum,) }
  if rows.map(array.last) != (sum.last(),) { rows.last().push(sum.join(words.colon)) }
  rows
}

/// Takes the single advance payments out of `other`, since they belong below the amount that has been paid.
#let with-advances(data) = {
  let all = data.at("other", default: ())
  let is-advance(it) = it.name in ("SpecifiedAdvancePayment", "PrepaidPayment") and _filled(data, "prepaid")
  data + (advances: (other: all.filter(is-advance)), other: all.filter(it => not is-advance(it)))
}

#let totals(data, currency) = {
  let taxes = data.at("taxes", default: ())
  let rows = _adjustments(data) + _adjustments(data, charge: true)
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
  if _filled(data, "prepaid") { rows.push((words.prepaid, negated(data.prepaid), ..other(data.advances))) }
  if _filled(data, "rounding") { rows += known(data, "rounding") }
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
