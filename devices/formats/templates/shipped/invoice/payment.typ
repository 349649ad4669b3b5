// How and when the invoice is to be paid.
#import "words.typ": *

#let _iban = regex("^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$")

/// Returns a sentence that describes a cash discount or a penalty.
#let _discount(it) = {
  let get(key, write) = if key in it { write(it.at(key)) }
  let size = if "percent" in it { percent(it.percent) } else { it.at("amount", default: "") }
  let unit = it.at("unit", default: "DAY")
  let span(number) = if unit == "DAY" { filled-in("days", number) } else { with-unit(number, unit) }
  let sentence = spaced(
    filled-in(it.kind, size).trim(),
    get("base", base => words.on + " " + base),
    if "percent" in it { get("amount", amount => "(" + amount + ")") },
    get("days", days => filled-in(it.kind + "-days", span(days))),
    get("until", filled-in.with("until")),
    get("from", day => "(" + filled-in("from", day) + ")"),
  )
  sentence + "."
}

#let _awaits-date = regex("(?i)(\\b(by|until|on|bis|zum|am|le|au)|:)$")

/// Describes one of the payment terms: an instalment, or one way to pay. The date `due-above` is not repeated.
#let _terms(terms, due-above) = {
  let text = terms.text
  let due = terms.at("due", default: due-above)
  // The date may be the last day of a discount, so it is not called the due date.
  if due != due-above and due not in text {
    text = if _awaits-date in text { text + " " + due } else { joined(" · ", text, filled-in("by", due)) }
  }
  let figures = known(terms, "amount", "mandate").map(it => it.join(" "))
  if "percent" in terms { figures.insert(0, percent(terms.percent)) }
  lines(joined(" · ", text, ..figures), ..terms.discounts.map(_discount), ..other(terms))
}

#let payment(data) = {
  let account(number) = if _iban in number {
    ("IBAN", number.clusters().chunks(4).map(array.join).join(" "))
  } else { (words.iban, number) }
  let rows = ()
  for it in data.at("payments", default: ()) {
    let code = it.at("code", default: "")
    let how = it.at("means", default: means.at(code, default: code))
    if how != "" and (words.method, how) not in rows { rows.push((words.method, how)) }
    rows += known(it, "holder")
    if "iban" in it { rows.push(account(it.iban)) }
    rows += known(it, "bic", "card", "card-holder", "debited", "mandate", "remittance", "due")
    rows += other(it).map(text => ("", text))
  }
  let due-above = if data.payment-terms.len() == 1 { data.at("due", default: none) }
  for terms in data.payment-terms.map(it => _terms(it, due-above)) { if terms != none { par(terms) } }
  pairs(33mm, rows + known(data, "mandate", "creditor", "remittance"))
}
