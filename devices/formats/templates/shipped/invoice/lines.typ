// The table of the invoice's lines.
#import "/oakgall-params.typ": params
#import "words.typ": *

#let _blank = (position: "", name: "", description: "", quantity: "", unit: "", price: "", rate: "", amount: "")
#let _references = (
  "id", "parent", "item", "buyer-item", "standard-item", "class", "origin", "order", "order-line", "object", "account",
)

#let _per(line, key) = {
  words.per + " " + with-unit(line.at(key, default: "1"), line.at(key + "-unit", default: line.unit))
}

#let _details(line) = {
  let references = known(line, .._references).map(((label, value)) => label + " " + value.replace("\n", ", "))
  let list-price = spaced(line.at("list-price", default: none), if "list-per" in line { _per(line, "list-per") })
  if list-price != none { references.push(words.list-price + " " + list-price) }
  if line.at("per", default: "1") != "1" or "per-unit" in line { references.push(words.price + " " + _per(line, "per")) }
  if "start" in line or "end" in line { references.push(words.period + " " + period(line)) }
  for property in line.at("properties", default: ()) { references.push(property.values().join(words.colon)) }
  let of-price = line.at("price-adjustments", default: ()).map(it => {
    adjustment(it, allowance: words.price-discount, charge: words.price-charge)
  })
  let adjustments = of-price + line.at("adjustments", default: ()).map(adjustment)
  lines(
    line.at("note", default: none),
    joined(" · ", ..references, category(line), ..other(line)),
    ..adjustments.map(it => it.join(" ")),
  )
}

/// Returns six cells for each line and sub-line, and whether they may be too long for one page.
#let _rows(all, indent: "") = for line in all {
  let line = _blank + line
  let details = if line.description not in ("", line.name) { line.description }
  if line.len() > _blank.len() { details = lines(details, _details(line)) }
  let name = indent + line.name
  if line.at("status", default: "") == "GROUP" { name = strong(name) }
  let row = (
    line.position,
    if details == none { name } else if name == "" { details } else { name + "\n" + small(details) },
    (line.quantity + " " + units.at(line.unit, default: line.unit)).trim(),
    if line.at("per", default: "1") == "1" { line.price } else { line.price + " / " + line.per },
    if line.rate == "" { "" } else { percent(line.rate) },
    // The amounts that are not in brackets add up to the sum of the lines. Round brackets would mean a negative amount.
    if "uncounted" in line and line.amount != "" { "[" + line.amount + "]" } else { line.amount },
    is-tall(line.name + details),
  )
  (row,)
  if "parts" in line { _rows(line.parts, indent: indent + "– ") }
}

/// Returns the table of lines, and the page header that repeats its column headings.
#let line-table(all, currency) = {
  let rows = _rows(all)
  // Each width comes from the column's longest text, so that only the description ever needs a second line.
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
      ..rows.map(cells => cells.slice(0, 6)).flatten(),
    ))
  }
  // A table lays out each cell twice. Blocks look the same in half the time, and lack only the tags of PDF/UA.
  let figures = quantity + price + rate + amount
  let row(cells, stroke: hairline) = block(
    width: 100%,
    spacing: 0pt,
    inset: (left: position + 1.5mm, right: figures + 1.5mm, y: 2mm),
    stroke: (bottom: stroke),
    breakable: cells.at(6),
    {
      place(top, dx: -position, cells.at(0))
      // Anything that is placed after a text that runs over several pages would appear on the last of them.
      if not cells.at(6) [#cells.at(1)]
      place(top + right, dx: quantity, cells.at(2))
      place(top + right, dx: quantity + price, cells.at(3))
      place(top + right, dx: figures - amount, cells.at(4))
      place(top + right, dx: figures, cells.at(5))
      if cells.at(6) [#cells.at(1)]
    },
  )
  let head = row((..head, false), stroke: 0.9pt + accent)
  // The first page makes no query, so that an invoice of one page is laid out only once.
  let again = context if here().page() > 1 {
    let ends = query(<end-of-table>).map(end => end.location().page())
    if ends != () and ends.first() < here().page() and here().page() <= ends.last() { head }
  }
  let end = [#metadata(none)<end-of-table>]
  // The end mark is inside the last row. After the row, it could be alone on the next page and cause headings there.
  rows.last().at(1) += end
  (again, block(sticky: true, below: 0pt, head + end) + rows.map(row).join())
}
