#import "/oakgall.typ": break-long-words, data, params, picture, sans
#import "lines.typ": line-table
#import "parties.typ": contact, identifiers, particulars
#import "payment.typ": payment
#import "totals.typ": totals, with-advances
#import "words.typ": *

#let data = with-advances(data)

// A self-billed invoice is written by the buyer and sent to the seller.
#let (sender, recipient) = if data.self-billed { (data.buyer, data.seller) } else { (data.seller, data.buyer) }
#let currency = data.at("currency", default: "")
#let kind = types.at(data.type, default: filled-in("unknown-type", data.type))
#let marks = ("copy", "test").filter(mark => data.at(mark, default: false)).map(mark => "(" + words.at(mark) + ")")
#let title = spaced(kind, data.number, ..marks)

#set document(title: title, author: sender.name)
#set text(font: sans, size: 9pt, lang: params.language, region: params.region, fill: ink)
#set par(leading: 0.55em, spacing: 1em)
#show heading.where(level: 1): set text(size: 18pt, fill: accent)
#show heading.where(level: 2): set text(size: 9pt, fill: accent)
#show heading.where(level: 2): set block(above: 0pt, below: 0.8em)

#show: break-long-words

// The trading name heads the page, unless a logo does.
#let trading-name = if params.logo != none { sender.at("trading-name", default: none) }
#let columns = (lines(sender.name, trading-name, ..sender.address), lines(..contact(sender)), lines(..identifiers(sender)))
#let legal = sender.at("legal", default: none)
// The lines are counted, because a margin cannot be measured before the page is laid out.
#let count-lines(text, width) = (text + "").split("\n").map(line => calc.ceil(line.len() / width)).sum()
#let footer-lines(columns, legal) = calc.max(..columns.map(it => count-lines(it, 34))) + count-lines(legal, 115)
// Details that are too long for the footer of every page are printed once, after the totals.
#let crowded = footer-lines(columns, legal) > 14
#let (columns, legal) = if crowded { ((sender.name,), none) } else { (columns, legal) }
#let footer = small(grid(
  columns: (1fr, 1fr, 1fr),
  column-gutter: 5mm,
  row-gutter: 0.55em,
  ..columns,
  ..if legal != none { (grid.cell(colspan: 3, legal),) },
))
#let (table-head, table-of-lines) = if "lines" in data { line-table(data.lines, currency) } else { (none, none) }

#set page(
  header: table-head,
  header-ascent: 0pt,
  paper: params.paper,
  margin: (left: 25mm, right: 20mm, top: 22mm, bottom: 22mm + footer-lines(columns, legal) * 3.4mm),
  footer-descent: 9mm,
  footer: {
    place(top + right, dy: -4mm, context {
      let last = counter(page).final().first()
      if last > 1 { small(title + " · " + words.page + " " + str(here().page()) + " " + words.of + " " + str(last)) }
    })
    place(top, block(width: 100%, stroke: (top: hairline), inset: (top: 2.5mm), footer))
  },
)

// The address is placed for the window of a DIN 5008 envelope.
#block(height: 23mm, below: 0pt, width: 100%, if params.logo == none {
  text(size: 15pt, weight: "bold", fill: accent, sender.at("trading-name", default: sender.name))
} else {
  picture(params.logo, alt: sender.name, height: 17mm)
})
#grid(
  columns: (80mm, 1fr),
  column-gutter: 10mm,
  {
    small((sender.name, ..sender.address).join(" · "))
    v(2mm)
    text(size: 10pt, lines(recipient.name, recipient.at("trading-name", default: none), ..recipient.address))
    v(8mm)
  },
  pairs(27mm, (
    ..known(data, "date", "due", "delivered", "tax-date"),
    (words.tax-date, tax-date-rule(data)),
    (words.period, period(data)),
    (if data.self-billed { words.supplier } else { words.customer }, recipient.at("id", default: none)),
    ..known(data, "buyer-reference", "order", "sales-order", "quotation", "contract", "project", "tender", "object"),
    ..known(data, "despatch", "delivery-note", "receipt", "account"),
    ..data.at("preceding", default: ()).map(it => (words.preceding, it.values().join(", "))),
  )),
)

#block(above: 9mm, below: 5mm, heading(title))
#if lower(data.at("name", default: kind)) != lower(kind) { block(below: 5mm, strong(data.name)) }
#if data.notes != "" { block(below: 5mm, data.notes) }

#table-of-lines
#totals(data, currency)

#let enclosure(it) = {
  let kind = (("50"): words.tender, ("130"): words.object, ("916"): none)
  let code = it.at("code", default: "916")
  let names = ("description", "id", "filename", "address").map(key => it.at(key, default: none)).dedup()
  joined(" · ", kind.at(code, default: types.at(code, default: code)), ..names, ..other(it))
}
#let party(it) = lines(it.name, it.at("trading-name", default: none), ..it.address, particulars(it))

#let sections = (
  (words.payment, payment(data)),
  (words.at(recipient.role), particulars(recipient, id: false)),
  ..data.parties.map(it => (words.at(it.role), party(it))),
  (words.enclosures, lines(..data.enclosures.map(enclosure))),
  (words.at(sender.role), if crowded { party(sender) } else { lines(..other(sender)) }),
  (words.other, lines(..other(data))),
).filter(((_, body)) => body != none)

// A section stays on one page, unless it may not fit on one.
#for row in sections.chunks(2) {
  block(above: 7mm, breakable: is-tall(row), grid(
    columns: (96mm, 1fr),
    column-gutter: 6mm,
    ..row.map(((name, body)) => heading(level: 2, name) + body),
  ))
}
