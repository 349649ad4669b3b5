#import "/oakgall.typ": break-long-words, data, params, picture, sans
#import "parts.typ": *

#let (seller, buyer) = (data.seller, data.buyer)
#let currency = data.at("currency", default: "")
#let kind = types.at(data.type, default: types.at("380"))
#let title = kind + " " + data.number

#set document(title: title, author: seller.name)
#set text(font: sans, size: 9pt, lang: params.language, region: params.region, fill: ink)
#set par(leading: 0.55em, spacing: 1em)
#show heading.where(level: 1): set text(size: 18pt, fill: accent)
#show heading.where(level: 2): set text(size: 9pt, fill: accent)
#show heading.where(level: 2): set block(above: 0pt, below: 0.8em)

#show: break-long-words

#let columns = (lines(seller.name, ..seller.address), lines(..contact(seller)), lines(..identifiers(seller)))
#let legal = seller.at("legal", default: none)
#let footer = small(grid(
  columns: (1fr, 1fr, 1fr),
  column-gutter: 5mm,
  row-gutter: 0.55em,
  ..columns,
  ..if legal != none { (grid.cell(colspan: 3, legal),) },
))
// Counted, since a margin cannot be measured before the page is set.
#let count-lines(text, width) = (text + "").split("\n").map(line => calc.ceil(line.len() / width)).sum()
#let footer-lines = calc.max(..columns.map(it => count-lines(it, 34))) + count-lines(legal, 115)
#let (table-head, table-of-lines) = if "lines" in data { line-table(data.lines, currency) } else { (none, none) }

#set page(
  header: table-head,
  header-ascent: 0pt,
  paper: params.paper,
  margin: (left: 25mm, right: 20mm, top: 22mm, bottom: 22mm + footer-lines * 3.4mm),
  footer-descent: 9mm,
  footer: {
    place(top + right, dy: -4mm, context {
      let last = counter(page).final().first()
      if last > 1 { small(title + " · " + words.page + " " + str(here().page()) + " " + words.of + " " + str(last)) }
    })
    place(top, block(width: 100%, stroke: (top: hairline), inset: (top: 2.5mm), footer))
  },
)

// The address stands where the window of a DIN 5008 envelope is.
#block(height: 23mm, below: 0pt, width: 100%, if params.logo == none {
  text(size: 15pt, weight: "bold", fill: accent, seller.at("trading-name", default: seller.name))
} else {
  picture(params.logo, alt: seller.name, height: 17mm)
})
#grid(
  columns: (80mm, 1fr),
  column-gutter: 10mm,
  {
    small((seller.name, ..seller.address).join(" · "))
    v(2mm)
    text(size: 10pt, lines(buyer.name, buyer.at("trading-name", default: none), ..buyer.address))
    v(8mm)
  },
  pairs(27mm, (
    ..known(data, "date", "due", "delivered", "tax-date"),
    (words.period, period(data)),
    (words.customer, buyer.at("id", default: none)),
    ..known(data, "buyer-reference", "order", "sales-order", "contract", "project", "tender", "object"),
    ..known(data, "despatch", "receipt", "account"),
    ..data.at("preceding", default: ()).map(it => (words.preceding, it.values().join(", "))),
  )),
)

#block(above: 9mm, below: 5mm, heading(title))
#if data.notes != "" { block(below: 5mm, data.notes) }

#table-of-lines
#totals(data, currency)

#let sections = (
  (words.payment, payment(data)),
  (words.buyer, lines(..contact(buyer), ..identifiers(buyer, id: false), buyer.at("legal", default: none))),
  ..("ship-to", "payee", "representative")
    .filter(role => role in data)
    .map(role => {
      let party = data.at(role)
      (words.at(role), lines(party.name, ..party.address, ..contact(party), ..identifiers(party)))
    }),
  (words.enclosures, lines(..data.at("enclosures", default: ()).map(enclosure))),
).filter(((_, body)) => body != none)

// A section stays on one page, unless it may not fit on one.
#let long = data.terms.len() > 800 or ("payments", "enclosures").any(key => data.at(key, default: ()).len() > 5)
#for row in sections.chunks(2) {
  block(above: 7mm, breakable: long, grid(
    columns: (96mm, 1fr),
    column-gutter: 6mm,
    ..row.map(((name, body)) => heading(level: 2, name) + body),
  ))
}
